"""Steps through each kind of stub with and without Clew, and times steps over lines with no thunk."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from build_tree import ROOT, BuildTree

sys.path.insert(0, str(ROOT / "test/thunks/Inputs"))

from step_through import wrong_steps  # noqa: E402
from stubs import CALLS, STUBS, build  # noqa: E402

STEPS = 600
PROGRAM = """static int twice(int n) {
  return n * 2;
}
int main(void) {
  for (volatile int i = 0, sum = 0;;) {
    sum += i;
    sum ^= twice(i);
    ++i;
  }
}
"""


def print_stubs(folder: Path) -> None:
    print(f"| Stub | Target | Stock LLDB, of {len(CALLS)} | With Clew |\n|---|---|--:|--:|")
    for name, stub in STUBS.items():
        program = build(stub, folder / name)
        stock, clew = (len(CALLS) - len(wrong_steps(stub, program, with_clew))
                       for with_clew in (False, True))
        print(f"| `{name}` | {stub.target} | {stock} | {clew} |", flush=True)


def seconds_per_step(program: Path, with_clew: bool) -> float:
    """From the first `step` that LLDB echoes to the command after the last."""
    script = program.with_name("commands")
    script.write_text("settings set target.disable-aslr false\nb main\nrun\n" + "step\n" * STEPS + "kill\n")
    marks = {}
    with subprocess.Popen([*BuildTree().lldb(with_clew), program, "-s", script], stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, text=True) as lldb:
        for line in lldb.stdout:
            marks.setdefault(line.strip(), time.perf_counter())
    return (marks["(lldb) kill"] - marks["(lldb) step"]) / STEPS


def print_times(folder: Path, runs: int) -> None:
    program = folder / "plain"
    program.with_suffix(".c").write_text(PROGRAM)
    subprocess.run(["gcc", "-g", program.with_suffix(".c"), "-o", program], check=True)
    # The two take turns, so that a busy moment slows both.
    times = [[seconds_per_step(program, with_clew) for with_clew in (False, True)] for _ in range(runs)]
    stock, clew = map(statistics.median, zip(*times))
    print("| A step with no thunk, stock | With Clew | Ratio |\n|--:|--:|--:|")
    print(f"| {stock * 1000:.2f} ms | {clew * 1000:.2f} ms | {clew / stock:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench stepping", description=__doc__)
    parser.add_argument("--only", choices=["stubs", "time"])
    parser.add_argument("--runs", type=int, default=5, help="runs to take the median of (default: 5)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(PATH=BuildTree().search_path, CLEW_CACHE_DIR=f"{folder}/cache", DEBUGINFOD_URLS="")
        if options.only != "time":
            print_stubs(Path(folder))
            print()
        if options.only != "stubs":
            print_times(Path(folder), options.runs)


if __name__ == "__main__":
    main()
