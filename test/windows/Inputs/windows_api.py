"""Prints unwinders/platforms/windows_api.inc, from the decorated names in MinGW's import libraries."""

import collections
import re
import subprocess
import textwrap

LIBRARIES = ["kernel32", "user32", "gdi32", "advapi32", "ole32", "ws2_32"]

archives = [f"/usr/i686-w64-mingw32/lib/lib{name}.a" for name in LIBRARIES]
listing = subprocess.check_output(["llvm-nm", *archives], text=True)
found = collections.defaultdict(set)
for name, size in re.findall(r" I __imp__([A-Za-z]\w*)@(\d+)$", listing, re.MULTILINE):
    found[name].add(int(size))
pops = {name: min(sizes) for name, sizes in found.items() if len(sizes) == 1}
by_size = collections.defaultdict(set)
for name, size in pops.items():
    is_paired = name[-1] in "AW" and pops.get(name[:-1] + "A") == pops.get(name[:-1] + "W")
    by_size[size].add(name[:-1] + "?" if is_paired else name)

print("// How many bytes each function of Windows's core DLLs pops on i386: a number, then the functions.")
print("// A final ? stands for both A and W. Written by test/windows/Inputs/windows_api.py.")
print('R"(')
for size, names in sorted(by_size.items()):
    print(size, textwrap.fill(" ".join(sorted(names)), 100), sep="\n")
print(')"')
