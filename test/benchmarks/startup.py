"""Times LLDB from its start to a first `bt`, with and without Clew."""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import programs
from build_tree import BuildTree
from targets import TARGETS

LIBRARIES = 50
HEAVY_SOURCE = """#include <map>
#include <regex>
int NAME(int depth, int (*next)(int)) {
  std::map<std::string, std::regex> patterns{{"one", std::regex("a+")}};
  return next(depth + std::regex_match("aa", patterns["one"])) + 1;
}
"""


def build_ordinary(work: Path) -> list:
    """A C++ program with full CFI and debug information, which crashes below a call into each library."""
    (work / "part.cpp").write_text(HEAVY_SOURCE.replace("int NAME", 'extern "C" int part'))
    subprocess.run(["c++", "-g", "-O1", "-fPIC", "-c", "part.cpp"], cwd=work, check=True)
    for number in range(LIBRARIES):
        subprocess.run(["llvm-objcopy", f"--redefine-sym=part=part{number}", "part.o", "one.o"], cwd=work, check=True)
        subprocess.run(["c++", "-shared", "one.o", "-o", f"libpart{number}.so"], cwd=work, check=True)
    names = [f"part{number}" for number in range(LIBRARIES)]
    (work / "main.c").write_text(
        "".join(f"int {name}(int, int (*)(int));\n" for name in names)
        + f"int (*parts[])(int, int (*)(int)) = {{{', '.join(names)}, 0}};\n"
        + "int next(int depth) { return parts[depth] ? parts[depth](depth, next) : *(volatile int *)0; }\n"
        + "int main(void) { return next(0); }\n")
    subprocess.run(["cc", "-g", "-O1", "main.c", "-L.", f"-Wl,-rpath,{work}", *(f"-l{name}" for name in names),
                    "-o", "ordinary"], cwd=work, check=True)
    return [work / "ordinary", "-o", "run", "-k", "bt", "-k", "kill"]


def session(lldb: list, arguments: list, cache: Path) -> tuple[float, list[str]]:
    """The wall time, and the frames that were printed, without their addresses."""
    started = time.perf_counter()
    output = subprocess.run([*lldb, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True,
                            env={**os.environ, "CLEW_CACHE_DIR": str(cache), "DEBUGINFOD_URLS": ""}).stdout
    seconds = time.perf_counter() - started
    frames = [re.sub(r"0x\w+", "", frame) for frame in re.findall(r"frame #.*", output)]
    if not frames:
        raise SystemExit(f"LLDB printed no frames:\n{output}")
    return seconds, frames


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench startup", description=__doc__)
    parser.add_argument("--runs", type=int, default=15, help="runs to take the median of (default: 15)")
    options, build = parser.parse_args(), BuildTree()
    os.environ["PATH"] = build.search_path
    lua = programs.build(programs.DRIVERS["lua"], TARGETS["x86_64"], build.folder / "benchmarks") / "stripped"
    print("| Program | Cache | Stock | With Clew | Ratio | Frames |\n|---|---|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        cases = [("Stripped Lua, no CFI", [lua, "-o", "process launch --stop-at-entry", "-o", "bt"], True),
                 (f"{LIBRARIES} libraries, CFI and DWARF", build_ordinary(work), False)]
        for title, arguments, is_warm in cases:
            session(build.lldb(with_clew=True), arguments, work / "cache")
            runs = []
            for _ in range(options.runs):
                if not is_warm:
                    shutil.rmtree(work / "cache", ignore_errors=True)
                runs.append([session(build.lldb(with_clew), arguments, work / "cache") for with_clew in (False, True)])
            stock, clew = (statistics.median(seconds for seconds, _ in side) for side in zip(*runs))
            frames = "the same" if runs[0][0][1] == runs[0][1][1] else "differ"
            print(f"| {title} | {'warm' if is_warm else 'cold'} | {stock:.3f} s | {clew:.3f} s | {clew / stock:.2f} "
                  f"| {frames} |", flush=True)


if __name__ == "__main__":
    main()
