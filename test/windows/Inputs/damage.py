"""Damages a file's headers and tables at random. The command must take each copy, or refuse it with an error.

usage: damage.py FILE COMMAND...

The copy is named `damaged`.
"""

import random
import subprocess
import sys
from pathlib import Path

COPIES, TABLES_SIZE = 25, 6000

original, generator, statuses = Path(sys.argv[1]).read_bytes(), random.Random(1), set()
for _ in range(COPIES):
    copy = bytearray(original)
    used = [at for at, byte in enumerate(copy[:TABLES_SIZE]) if byte]
    for at in generator.sample(used, 12):
        copy[at + generator.randrange(2) - 1] = generator.choice((0, 1, 0x7F, 0xFF))
    Path("damaged").write_bytes(copy)
    done = subprocess.run(sys.argv[2:], capture_output=True, errors="replace")
    assert done.returncode == 0 or (done.returncode == 1 and "error: " in done.stderr), done
    statuses.add(done.returncode)
assert statuses == {0, 1}, statuses
