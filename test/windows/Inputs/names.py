"""Copies its input, with each sub_ADDRESS named from the linker's maps, which Clew never sees.

usage: names.py MAP...
"""

import re
import sys
from pathlib import Path

names = {}
for path in sys.argv[1:]:
    for name, address in re.findall(r"^ \w{4}:\w{8} +(\S+) +(\w{16}) ", Path(path).read_text(), re.MULTILINE):
        names.setdefault(int(address, 16), re.sub(r"^[_@?]|@.*", "", name))
for line in sys.stdin:
    sys.stdout.write(re.sub(r"sub_([0-9a-f]+)", lambda found: f"<{names.get(int(found[1], 16), found[0])}>", line))
