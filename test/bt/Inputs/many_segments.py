"""Rewrites a 64-bit core as the kernel leaves one with 70,000 segments, cut off before its section header.

usage: many_segments.py CORE OUTPUT [--huge]

With --huge, it keeps its segments, and the last claims a terabyte.
"""

import struct
import sys
from pathlib import Path

HEADER = struct.Struct("<2I6Q")
core = bytearray(Path(sys.argv[1]).read_bytes())
count, = struct.unpack_from("<H", core, 56)
headers = [list(HEADER.unpack_from(core, 64 + HEADER.size * index)) for index in range(count)]
added = 0 if "--huge" in sys.argv else 70000
for header in headers:
    header[2] += added * HEADER.size
if added:
    headers += [[1, 4, headers[-1][2], 0x10000 + 0x2000 * index, 0, 0, 0x1000, 0x1000] for index in range(added)]
    struct.pack_into("<Q", core, 40, 1 << 32)
    struct.pack_into("<4H", core, 56, 0xffff, 64, 1, 0)
else:
    headers[-1][5] = 1 << 40
table = b"".join(HEADER.pack(*header) for header in headers)
Path(sys.argv[2]).write_bytes(core[:64] + table + core[64 + HEADER.size * count:])
