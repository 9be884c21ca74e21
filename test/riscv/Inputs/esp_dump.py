"""Turns the panic report on standard input into the core dump that ESP-IDF would print, for a chip of that number."""

import base64
import re
import struct
import sys

log = sys.stdin.read()
value = {name: int(digits, 16) for name, digits in re.findall(r"(\w+) +: 0x(\w+)", log)}
stack = b"".join(struct.pack("<I", int(word, 16)) for word in re.findall(r"0x(\w+)", log.split("memory:")[1]))
task, block = 0x80200000, bytes(52) + b"main".ljust(32, b"\0")
status = struct.pack("<24xI44x3I20xI96x", task, value["MEPC"], value["RA"], value["SP"], value["FP"])
parts = [(4, 0, struct.pack("<3I8s", 5, len(status), 1, b"CORE") + status), (1, task, block), (1, value["SP"], stack)]
elf = struct.pack("<7s9x2H5I6H", b"\x7fELF\1\1\1", 4, 243, 1, 0, 52, 0, 0, 52, 32, len(parts), 40, 0, 0)
offset = 52 + 32 * len(parts)
for kind, address, contents in parts:
    elf += struct.pack("<8I", kind, offset, address, address, len(contents), len(contents), 6, 0)
    offset += len(contents)
print("================= CORE DUMP START =================")
for piece in (struct.pack("<6I", 24 + offset, int(sys.argv[1]) << 16 | 0x102, 0, 0, 0, 3), elf, *(p[2] for p in parts)):
    for at in range(0, len(piece), 48):
        print(base64.b64encode(piece[at:at + 48]).decode())
print("================= CORE DUMP END =================")
