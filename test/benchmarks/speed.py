"""Times a cold `clew recover` against `objdump -d`, on the same stripped program."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time

import programs
from build_tree import BuildTree
from targets import TARGETS


def seconds(command: list) -> float:
    """The wall time of one run, in an empty folder and with an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL,
                       env={**os.environ, "CLEW_CACHE_DIR": folder})
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench speed", description=__doc__)
    parser.add_argument("--program", choices=programs.DRIVERS, default="lua")
    parser.add_argument("--target", nargs="+", choices=programs.TARGET_NAMES, default=programs.TARGET_NAMES)
    parser.add_argument("--runs", type=int, default=5, help="runs to take the median of (default: 5)")
    options, build = parser.parse_args(), BuildTree()
    os.environ["PATH"] = build.search_path
    driver = programs.DRIVERS[options.program]

    print("| Target | File | `clew recover` | `objdump -d` | Ratio |\n|---|--:|--:|--:|--:|")
    for target in map(TARGETS.get, options.target):
        if not programs.exists_for(driver, target):
            continue
        program = programs.build(driver, target, build.folder / "benchmarks") / "stripped"
        commands = [build.clew, "recover", program, "-o", "companion"], [f"{target.triple}-objdump", "-d", program]
        # The two take turns, so that a busy moment slows both.
        runs = [[seconds(command) for command in commands] for _ in range(options.runs)]
        clew, objdump = map(statistics.median, zip(*runs))
        print(f"| {target.name} | {program.stat().st_size // 1024} KiB | {clew:.3f} s | {objdump:.3f} s "
              f"| {clew / objdump:.2f} |", flush=True)


if __name__ == "__main__":
    main()
