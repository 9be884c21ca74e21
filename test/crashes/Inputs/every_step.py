"""With `lldb` or `gdb`, prints commands that take a backtrace after each of many instructions. With `check`, reads
what they printed: each must lead through `outer` to `main`, with every function once.
If the program has a `leaf`, some must start there."""

import re
import subprocess
import sys

STEPS = 100

if sys.argv[1] != "check":
    mark = "p 777" if sys.argv[1] == "gdb" else "version"
    print(*[f"stepi\n{mark}\nbt\n{mark}"] * STEPS, sep="\n")
    sys.exit()

parts = re.split(r"^(?:\$\d+ = 777|lldb version .*)$", sys.stdin.read(), flags=re.MULTILINE)
stacks = [re.findall(r"(?:frame #\d+: \w+ (?:\S+`)?|^#\d+ +(?:\w+ in )?)(\S*)", part, re.MULTILINE)
          for part in parts[1::2]]
for stack in stacks:
    if "main" not in stack:
        sys.exit(f"main is missing from {stack}")
    inner = ["leaf" if name == "stub" else name for name in stack[:stack.index("main")]]
    if inner[-1:] not in ([], ["outer"]) or len(set(inner)) != len(inner) or ("leaf" in inner) != (len(inner) == 3):
        sys.exit(f"{stack} is wrong")
if len(stacks) != STEPS:
    sys.exit(f"there are only {len(stacks)} backtraces")
has_leaf = "leaf" in subprocess.check_output(["llvm-nm", "program"], text=True).split()
if has_leaf and not any("leaf" in stack for stack in stacks):
    sys.exit("leaf was never reached")
