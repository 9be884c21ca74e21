"""Damages a small file's headers and dynamic tables at random. Each copy must be read, or refused with an error.

usage: damage_headers.py CLEW... FILE
"""

import random
import subprocess
import sys
from pathlib import Path

COPIES, TABLES_SIZE = 60, 1024

*clew, name = sys.argv[1:]
original, generator, refused = Path(name).read_bytes(), random.Random(1), 0
for _ in range(COPIES):
    copy = bytearray(original)
    for _ in range(6):
        at = generator.randrange(24, TABLES_SIZE)
        copy[at if generator.random() < 0.7 else -at] = generator.choice((0, 1, 0x7F, 0xFF))
    Path("damaged").write_bytes(copy)
    done = subprocess.run([*clew, "recover", "damaged", "-o", "companion"], capture_output=True, errors="replace")
    assert done.returncode == 0 or (done.returncode == 1 and "error: " in done.stderr), done
    refused += done.returncode
assert 0 < refused < COPIES, refused
