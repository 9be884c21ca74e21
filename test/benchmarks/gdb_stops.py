"""Times what Clew adds to a stop in GDB when no module has changed. Fails above 10 ms."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import erase_unwind
from build_tree import ROOT, BuildTree

LIMIT_MS = 10


def milliseconds(gdb: list[str], folder: Path, stops: int) -> float:
    """The wall time of one `stepi`, as a mean over a run."""
    clock = "shell date +clock=%s%N"
    (folder / "commands").write_text("\n".join(["break middle", "run", clock, *["stepi"] * stops, clock, ""]))
    output = subprocess.run([*gdb, "program", "-x", "commands"], cwd=folder, check=True, capture_output=True, text=True,
                            env={**os.environ, "CLEW_CACHE_DIR": str(folder), "DEBUGINFOD_URLS": ""}).stdout
    start, end = (int(line.removeprefix("clock=")) for line in output.splitlines() if line.startswith("clock="))
    return (end - start) / stops / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench gdb_stops", description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="runs to take the median of (default: 5)")
    options, build = parser.parse_args(), BuildTree()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["gcc", "-O2", ROOT / "test/lldb/Inputs/chain.c", "-Wl,--no-as-needed", "-lstdc++", "-lm",
                        "-o", folder / "program"], check=True)
        erase_unwind.erase(folder / "program", folder / "program", "debug")
        # The two take turns, so that a busy moment slows both.
        runs = [[milliseconds(build.gdb(with_clew), folder, stops=80) for with_clew in (False, True)]
                for _ in range(options.runs)]
    stock, clew = map(statistics.median, zip(*runs))
    print("| A stop in GDB | With Clew | Added |\n|--:|--:|--:|")
    print(f"| {stock:.1f} ms | {clew:.1f} ms | {clew - stock:.1f} ms |")
    return int(clew - stock > LIMIT_MS)


if __name__ == "__main__":
    sys.exit(main())
