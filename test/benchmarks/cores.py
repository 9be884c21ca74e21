"""Times `clew bt`, with its modules in the cache, against GDB and `eu-stack` on the same core or process."""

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
    # With no tables to follow, eu-stack fails after a frame or two.
    subprocess.run(command, check=command[0] != "eu-stack", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - started


def compare(label: str, count: int, *commands: list) -> None:
    run(*commands[0])
    # They take turns, so that a busy moment slows all.
    runs = [[run(*command) for command in commands] for _ in range(count)]
    clew, gdb, elfutils = map(statistics.median, zip(*runs))
    print(f"| {label} | {1000 * clew:.0f} ms | {clew / gdb:.2f} | {clew / elfutils:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench cores", description=__doc__)
    parser.add_argument("--runs", type=int, default=21, help="runs to take the median of (default: 21)")
    options, build = parser.parse_args(), BuildTree()
    print("| x86-64 | `clew bt`, cached | Against `gdb -batch -ex bt` | Against `eu-stack` |\n|---|--:|--:|--:|")
    for label, flags in ("Dynamic", []), ("Static", ["-static"]):
        with tempfile.TemporaryDirectory() as folder:
            os.environ.update(PATH=build.search_path, CLEW_CACHE_DIR=folder, DEBUGINFOD_URLS="")
            program, core = f"{folder}/program", f"{folder}/core"
            run("gcc", "-O2", *flags, TESTS / "bt/Inputs/threads.c", TESTS / "bt/Inputs/relay.c", "-o", program)
            run(TESTS / "tools/erase_unwind.py", "--strip", program)
            run(*GDB, "-ex", "run", "-ex", f"gcore {core}", program)
            compare(f"{label}, core", options.runs, [build.clew, "bt", program, core],
                    [*GDB, "-ex", "bt", program, core], ["eu-stack", "-e", program, "--core", core])
    with subprocess.Popen(["sleep", "600"]) as process, tempfile.TemporaryDirectory() as os.environ["CLEW_CACHE_DIR"]:
        pid = str(process.pid)
        compare("A running `sleep`", options.runs, [build.clew, "bt", "--pid", pid], [*GDB, "-p", pid, "-ex", "bt"],
                ["eu-stack", "-p", pid])
        process.kill()


if __name__ == "__main__":
    main()
