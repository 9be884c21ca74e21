#!/usr/bin/env python3
"""Goes from a sample's first call to its callee by instructions in real LLDB, and checks `bt` at each.

usage: walk_through.py TARGET [STUB...]
"""

import re
import sys
from pathlib import Path

from step_through import debug
from stubs import CALLS, STUBS, Stub, build, line_of

# Enough to cross the resolver, which saves and restores every argument register.
INSTRUCTIONS = 100
FRAME = re.compile(r"FRAME (\d+) (0x\w+) (\S*) ?(.*)")


def wrong_stacks(stub: Stub, program: Path) -> list[str]:
    line = line_of(stub.source, CALLS[0])
    before = [r'settings set frame-format "FRAME ${frame.index} ${frame.pc} {${line.number}} {${function.name}}\n"',
              "settings set stop-disassembly-display never", "settings set stop-line-count-after 0",
              "settings set stop-line-count-before 0", f"b {stub.source}:{line}"]
    output = debug(stub, program, True, before, ["thread step-inst", "bt 8"] * INSTRUCTIONS)
    wrong, visited = [], 0
    for trace in re.findall(r"^\(lldb\) bt 8\n(.*?)(?=^\(lldb\) |\Z)", output, re.DOTALL | re.MULTILINE):
        frames = FRAME.findall(trace)
        names = [frame[3] for frame in frames]
        if not frames or frames[0][2] and re.match(r"(Both::)?callee(\(|_chosen|$)", names[0]):
            break
        if names[0] == "main":
            continue
        visited += 1
        depth = names.index("main") if "main" in names else 0
        # Every frame above main has a name, and main is at the call.
        if not depth or frames[depth][2] != str(line) or not all(names[:depth]):
            wrong.append(" < ".join(f"{frame[1]} {frame[3]}" for frame in frames[:4]))
    return wrong if visited or not stub.kind else ["no instruction of the stub was reached"]


def main(target: str, *only: str) -> int:
    failed = False
    for name, stub in STUBS.items():
        if target in (stub.target, "all") and (not only or name in only):
            wrong = wrong_stacks(stub, build(stub, Path(name)))
            print(f"{name}: {'FAILED' if wrong else 'ok'}", *wrong[:4], sep="\n  ", flush=True)
            failed |= bool(wrong)
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
