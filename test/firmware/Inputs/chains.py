"""Turns each backtrace that LLDB, GDB or `clew bt` printed into one line of function names.

An exception frame is `|`, and a frame in no function `?`.
"""

import re
import sys

chains = []
is_wanted = True
for line in sys.stdin:
    if line.startswith("(lldb)"):
        is_wanted = line.split()[1] in ("bt", "clew")
    frame = re.match(r"[ *]*(?:frame )?#(\d+):? +(?:0x\w+ ?(?:in |[^\s`]+`|\S+\+0x\w+ )?)?(.*)", line)
    if not frame or not is_wanted:
        continue
    if frame[1] == "0":
        chains.append([])
    name = re.match(r"\w*", frame[2])[0]
    chains[-1].append("|" if frame[2].startswith("<") else name or "?")
for chain in chains:
    print(*chain)
