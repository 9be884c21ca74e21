"""Profiles Debian's Python with its unwind tables erased, and counts the samples whose stack is whole."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import erase_unwind
from build_tree import BuildTree

WORK = """import json, re
for n in range(150000):
    sorted(re.findall(r'\\w+', json.dumps({'key': [n, str(n), n / 7]})))
"""


def main() -> int:
    argparse.ArgumentParser(prog="./dev bench profiling", description=__doc__).parse_args()
    clew, original = BuildTree().clew, Path("/usr/bin/python3").resolve()
    with tempfile.TemporaryDirectory() as folder:
        def run(*command) -> str:
            return subprocess.run(command, check=True, cwd=folder, stdout=subprocess.PIPE, text=True).stdout

        def whole(*options: str) -> tuple[int, int]:
            stacks = run("perf", "script", "-i", "perf.data", "-F", "ip,sym,dso", *options).split("\n\n")[:-1]
            # The loader runs before the program has an entry point.
            return sum(bool(re.search(r"\b(_start|_dl_start\w*) \(", stack)) for stack in stacks), len(stacks)

        def size(file: Path | str) -> int:
            rows = re.findall(r"(?m)^\.eh_frame(?:_hdr)? +(\d+)", run("size", "-A", file))
            return sum(map(int, rows))

        erase_unwind.erase(original, Path(folder, "python"))
        run("perf", "record", "-q", "-N", "-o", "perf.data", "-e", "cpu-clock:u", "-F", "3000",
            "--call-graph", "dwarf,32768", "./python", "-c", WORK)
        run(clew, "perf", "-o", "twins")
        run(clew, "embed", "python", "-o", "embedded", "--format", "standard")
        (before, count), (after, _) = whole(), whole("--symfs", "twins")
        ratio = size("embedded") / size(original)
    print("| Samples | Whole, as recorded | With `clew perf` | Size of the tables, against GCC's |\n|--:|--:|--:|--:|")
    print(f"| {count:,} | {before / count:.2%} | {after / count:.2%} | {ratio:.2f} |")
    return after < 0.999 * count or ratio > 1.2


if __name__ == "__main__":
    sys.exit(main())
