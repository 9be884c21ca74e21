"""Times a first `bt` in a program with no tables, against the stock debugger on its twin that has them."""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

import erase_unwind
import programs
from build_tree import BuildTree
from debian import Archive
from sessions import measure
from targets import TARGETS

LIMIT = 1.3
SCRIPTS = {"GDB": "break {}\nrun\nbt\n", "LLDB": "settings set target.disable-aslr false\nb {}\nrun\nbt\n"}
# These are in the program itself. `cc1` would stop at the dynamic loader's `malloc`.
FUNCTIONS = {"Lua": "malloc", "`cc1`": "xmalloc"}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench startup", description=__doc__)
    parser.add_argument("--runs", type=int, default=9, help="runs to take the median of (default: 9)")
    options, build = parser.parse_args(), BuildTree()
    os.environ["PATH"] = build.search_path
    store, target = build.folder / "benchmarks", TARGETS["x86_64"]
    twins = {"Lua": programs.build(programs.DRIVERS["lua"], target, store) / "linked",
             "`cc1`": next(Archive(target.debian, store).unpack("cpp-12").rglob("cc1"))}
    is_over = False
    print("| Program | Debugger | Stock, on the twin | With Clew and a warm cache |\n|---|---|--:|--:|")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        work, cache = Path(name), Path(tempfile.mkdtemp(dir=name))
        for title, twin in twins.items():
            erase_unwind.erase(twin, work / "erased")
            for debugger, start, option in (("GDB", build.gdb, "-x"), ("LLDB", build.lldb, "-s")):
                (work / "script").write_text(SCRIPTS[debugger].format(FUNCTIONS[title]))
                commands = [*start(False), option, "script", twin], [*start(True), option, "script", "erased"]
                # The first round fills the cache. They take turns, so that a busy moment slows both.
                runs = [[measure(command, work, cache)[0] for command in commands] for _ in range(options.runs + 1)]
                stock, clew = map(statistics.median, zip(*runs[1:]))
                print(f"| {title} | {debugger} | {stock:.2f} s | {clew / stock:.2f} |", flush=True)
                is_over |= clew > LIMIT * stock
    return int(is_over)


if __name__ == "__main__":
    sys.exit(main())
