"""Prints each include that points from a layer to a later one, and each source file that is in no layer.

usage: layers.py ROOT

The order is that of the clew_layer lines in the CMake files.
"""

import re
import sys
from pathlib import Path

root = Path(sys.argv[1])
# The trace library uses nothing outside its folder, so all may use it.
layers = ["plugin/trace"]
for top in ("disasm", "unwinders"):
    names = re.findall(r"clew_layer\((\w+)", (root / top / "CMakeLists.txt").read_text())
    layers += [f"{top}/{name}" for name in names]
hosts = ["plugin/cli", "plugin/gdb", "plugin/lldb"]
layers += ["plugin/remote", *hosts]
OWN_LIBRARIES = {"lldb/": ("plugin/lldb",), "capstone": ("disasm/isa", "disasm/cpus")}

for file in sorted(path for top in ("disasm", "unwinders", "plugin") for path in (root / top).rglob("*.[ch]*")):
    name = file.relative_to(root)
    own = "/".join(name.parts[:2])
    if own not in layers:
        print(f"{name}: is in no layer")
        continue
    allowed = [layer for layer in layers[:layers.index(own)] if layer not in hosts] + [own]
    for bracket, header in re.findall(r'^#include (["<])([^">]*)', file.read_text(), re.MULTILINE):
        if bracket == "<":
            is_wrong = any(header.startswith(start) and own not in users for start, users in OWN_LIBRARIES.items())
        else:
            is_local = own == layers[0] and not (root / header).exists()
            is_wrong = not is_local and "/".join(header.split("/")[:2]) not in allowed
        if is_wrong:
            print(f"{name}: includes {header}")
