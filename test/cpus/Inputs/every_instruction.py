"""Checks LLDB's `bt` at every instruction that a static program executes in its own functions.

usage: every_instruction.py TARGET PROGRAM OBJECT [--stock]

OBJECT is the object file that says which functions those are. The debugger gets a stripped copy of PROGRAM.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import backtraces
import erase_unwind
import true_stacks
from build_tree import BuildTree
from targets import TARGETS


def functions(path: str) -> list[tuple[str, range]]:
    listing = subprocess.check_output(["llvm-nm", "--print-size", "--defined-only", path], text=True)
    return [(name, range(int(start, 16), int(start, 16) + int(size, 16)))
            for start, size, kind, name in map(str.split, listing.splitlines()) if kind in "tT"]


def main(target_name: str, program: str, object_file: str, *options: str) -> int:
    target = TARGETS[target_name]
    names = {name for name, _ in functions(object_file)}
    own_code = [extent for name, extent in functions(program) if name in names]
    subject = Path(shutil.copy(program, "subject")).resolve()
    erase_unwind.erase(subject, subject, strip="all")

    truth = {pc: stack for pc, stack in true_stacks.trace(target, subject).items()
             if any(pc in extent for extent in own_code)}
    printed = backtraces.collect("lldb", BuildTree(), "--stock" not in options, target, subject, list(truth))
    score = backtraces.judge(truth, printed)
    print(*score.failures[:10], f"{score.exact} of {score.stops} backtraces are exact", sep="\n")
    return int(bool(score.failures) or score.stops < 100)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
