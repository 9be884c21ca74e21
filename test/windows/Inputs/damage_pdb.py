"""Copies a PDB with one kind of field made absurd.

usage: damage_pdb.py PDB COPY FIELD

`buckets` and `marks` are in the hash table of named streams. `section` is in each table of lines.
"""

import re
import struct
import sys
from pathlib import Path

source, copy, field = sys.argv[1:]
contents = bytearray(Path(source).read_bytes())
names = contents.index(b"/LinkInfo\0")
after_names = names + struct.unpack_from("<I", contents, names - 4)[0]
line_tables = [found.end() for found in re.finditer(rb"\xf2\0\0\0.{8}(?=\x01\0\0\0)", contents, re.DOTALL)]
for offset in {"buckets": [after_names + 4], "marks": [after_names + 12], "section": line_tables}[field]:
    struct.pack_into("<I", contents, offset, 0x7FFE00FF)
Path(copy).write_bytes(contents)
