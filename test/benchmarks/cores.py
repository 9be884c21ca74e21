"""Times `clew bt`, with its modules in the cache, against `gdb -batch -ex bt` on the same core."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from build_tree import BuildTree

TESTS = Path(__file__).resolve().parent.parent
GDB = ["gdb", "-nx", "-batch", "-iex", "set disable-randomization off"]


def run(*command) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench cores", description=__doc__)
    parser.add_argument("--runs", type=int, default=9, help="runs to take the median of (default: 9)")
    options, build = parser.parse_args(), BuildTree()
    print("| x86-64 core | `clew bt`, first | `clew bt`, cached | `gdb -batch -ex bt` | Ratio |\n|---|--:|--:|--:|--:|")
    for label, flags in ("Dynamic", []), ("Static", ["-static"]):
        with tempfile.TemporaryDirectory() as folder:
            os.environ.update(PATH=build.search_path, CLEW_CACHE_DIR=folder, DEBUGINFOD_URLS="")
            program, core = f"{folder}/program", f"{folder}/core"
            run("gcc", "-O2", *flags, TESTS / "bt/Inputs/threads.c", TESTS / "bt/Inputs/relay.c", "-o", program)
            run(TESTS / "tools/erase_unwind.py", "--strip", program)
            run(*GDB, "-ex", "run", "-ex", f"gcore {core}", program)
            commands = [build.clew, "bt", program, core], [*GDB, "-ex", "bt", program, core]
            first = run(*commands[0])
            # The two take turns, so that a busy moment slows both.
            runs = [[run(*command) for command in commands] for _ in range(options.runs)]
            clew, gdb = map(statistics.median, zip(*runs))
            print(f"| {label} | {first:.3f} s | {clew:.3f} s | {gdb:.3f} s | {clew / gdb:.2f} |", flush=True)


if __name__ == "__main__":
    main()
