"""Checks that removing a program's section headers loses none of its code, and takes little data for code.

usage: same_plans.py CLEW... PROGRAM
"""

import re
import subprocess
import sys
from pathlib import Path

import erase_unwind

MAX_DATA_TAKEN_FOR_CODE = 4096


def listing(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def companion(clew: list[str], program: Path, strip: str) -> Path:
    subject, output = program.with_suffix(f".{strip}"), program.with_suffix(f".{strip}.companion")
    erase_unwind.erase(program, subject, strip)
    subprocess.run([*clew, "recover", subject, "-o", output], check=True)
    return output


def code(path: Path) -> set[int]:
    sections = re.findall(r"BITS +(\w+) \w+ (\w+) \w+ +AX", listing("llvm-readelf", "--sections", "--wide", path))
    return {int(start, 16) + offset for start, size in sections for offset in range(int(size, 16))}


def main(*arguments: str) -> None:
    *clew, program = arguments
    full, bare = (companion(clew, Path(program), strip) for strip in ("all", "sections"))
    assert code(full) and code(full) <= code(bare), "code was taken for data"
    assert len(code(bare) - code(full)) <= MAX_DATA_TAKEN_FOR_CODE, "data was taken for code"

    wanted, found = ({line for line in listing("llvm-nm", "--print-size", path).splitlines()
                      if re.search(r" (sub_\w+|main)$", line)} for path in (full, bare))
    assert any(line.endswith(" main") for line in found) == any(line.endswith(" main") for line in wanted)
    # Sections also mark where a few start-up functions end.
    assert len(wanted - found) <= 4 + len(wanted) // 100, sorted(wanted - found)


if __name__ == "__main__":
    main(*sys.argv[1:])
