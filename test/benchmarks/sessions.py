"""Times whole sessions on ordinary programs, with and without Clew. Fails if one is over its limit."""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from build_tree import BuildTree
from targets import CLANG_VERSION

LIMITS = {"GDB": 1.5, "LLDB": 1.15}
MEMORY_LIMIT_MB = 64

PROGRAM = """#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
volatile int sink;
pthread_barrier_t all;
__attribute__((noipa)) void mark(void) { ++sink; }
__attribute__((noipa)) void descend(int n) { if (n) descend(n - 1); else mark(); ++sink; }
void *idle(void *unused) { pthread_barrier_wait(&all); pause(); return unused; }
int main(int argc, char **argv) {
  int n = atoi(argv[2]);
  pthread_t thread;
  if (*argv[1] == 'd')
    descend(n);
  if (*argv[1] == 't') {
    pthread_barrier_init(&all, 0, n + 1);
    while (n--)
      pthread_create(&thread, 0, idle, 0);
    pthread_barrier_wait(&all);
    n = 1;
  }
  while (n-- > 0)
    mark();
}
"""


@dataclass
class Session:
    name: str
    program: list[str]
    gdb: list[str]
    lldb: list[str] | None


def link_many(work: Path, count: int) -> str:
    """A program that calls a function in each of many libraries."""
    (work / "part.c").write_text("int part(int n) {\n  return n + 1;\n}\n")
    subprocess.run(["gcc", "-g", "-O1", "-fPIC", "-c", "part.c"], cwd=work, check=True)
    for n in range(count):
        subprocess.run(f"objcopy --redefine-sym part=part{n} part.o one.o && ld -shared --build-id --eh-frame-hdr "
                       f"one.o -o libpart{n}.so", shell=True, cwd=work, check=True)
    (work / "many.c").write_text("".join(f"int part{n}(int);\n" for n in range(count)) + "int main(int n, char **v) {\n"
                                 + "".join(f"  n = part{n}(n);\n" for n in range(count)) + "  return 0;\n}\n")
    subprocess.run(["gcc", "-g", "-O1", "many.c", "-L.", f"-Wl,-rpath,{work},-z,now",
                    *(f"-lpart{n}" for n in range(count)), "-o", "many"], cwd=work, check=True)
    return "./many"


def sessions(work: Path, scale: int) -> list[Session]:
    (work / "program.c").write_text(PROGRAM)
    subprocess.run(["gcc", "-g", "-O1", "-pthread", "program.c", "-o", "program"], cwd=work, check=True)
    steps, libraries, hits, threads, depth = (scale * size for size in (500, 200, 300, 300, 2900))
    gdb, lldb = ["break mark", "run"], ["b mark", "run"]
    return [
        Session(f"{steps} `stepi`", ["./program", "loop", "1000000"], [*gdb, "delete", *["stepi"] * steps],
                [*lldb, "breakpoint delete 1", *["stepi"] * steps]),
        Session(f"{libraries} libraries; 30 steps, each with `bt`", [link_many(work, libraries)],
                ["break main", "run", *["step", "bt"] * 30], ["b main", "run", *["step", "bt"] * 30]),
        Session(f"A breakpoint whose commands `continue`, hit {hits} times", ["./program", "loop", str(hits)],
                ["break mark", "commands", "silent", "continue", "end", "run"], None),
        Session(f"The stacks of {threads} threads", ["./program", "threads", str(threads)],
                [*gdb, "thread apply all bt"], [*lldb, "bt all"]),
        Session(f"`frame {depth}`, then 20 `up`", ["./program", "deep", str(depth + 100)],
                [*gdb, f"frame {depth}", *["up"] * 20], [*lldb, f"frame select {depth}", *["up"] * 20]),
        Session(f"`clang-{CLANG_VERSION} --version`, to a first `bt`",
                [str(Path(shutil.which(f"clang-{CLANG_VERSION}")).resolve()), "--version"],
                ["set breakpoint pending on", "break write", "run", "bt"], ["b write", "run", "bt"]),
    ]


def helpers_megabytes(work: Path) -> float:
    """What Clew's own processes hold now. They are known by the folder that they work in."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "comm").read_text().startswith("clew-gdb") and str(work) in os.readlink(process / "cwd"):
                total += int((process / "statm").read_text().split()[1])
        except OSError:
            pass
    return total * os.sysconf("SC_PAGE_SIZE") / 1e6


def measure(command: list[str], work: Path, cache: Path, samples_memory: bool = False) -> tuple[float, float]:
    """Seconds, and the peak of megabytes."""
    folder = Path(tempfile.mkdtemp(dir=work))
    environment = {**os.environ, "CLEW_CACHE_DIR": str(cache), "DEBUGINFOD_URLS": "", "TMPDIR": str(folder)}
    peaks, has_ended = [0.0], threading.Event()

    def sample() -> None:
        while samples_memory and not has_ended.wait(0.005):
            peaks.append(helpers_megabytes(folder))

    sampler = threading.Thread(target=sample)
    sampler.start()
    start = time.perf_counter()
    debugger = subprocess.Popen(command, cwd=work, env=environment, stdin=subprocess.DEVNULL,
                                stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(debugger.pid, 0)
    seconds = time.perf_counter() - start
    has_ended.set()
    sampler.join()
    if status != 0:
        raise SystemExit(f"{command[0]} failed in {work}")
    return seconds, usage.ru_maxrss / 1e3 + max(peaks)


def compare(stock: list[str], clew: list[str], work: Path, runs: int) -> tuple[float, float, float, float]:
    """Stock's seconds, the ratios with a warm and a cold cache, and the megabytes added."""
    warm = Path(tempfile.mkdtemp(dir=work))
    added = measure(clew, work, warm, samples_memory=True)[1] - measure(stock, work, warm)[1]
    # They take turns, so that a busy moment slows all.
    times = [[measure(command, work, cache)[0]
              for command, cache in ((stock, warm), (clew, warm), (clew, Path(tempfile.mkdtemp(dir=work))))]
             for _ in range(runs)]
    alone, with_warm, with_cold = map(statistics.median, zip(*times))
    return alone, with_warm / alone, with_cold / alone, added


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench sessions", description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="runs to take the median of (default: 5)")
    parser.add_argument("--scale", type=int, default=1, help="how many times the usual size (default: 1)")
    parser.add_argument("--debugger", choices=LIMITS, help="only this one")
    options, build = parser.parse_args(), BuildTree()
    if options.scale > 1:
        # As docs/gdb.md advises for so many libraries.
        resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
    is_over = False
    print("| Session | Debugger | Stock | Warm | Cold | Memory added |\n|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        work = Path(name)
        for session in sessions(work, options.scale):
            for debugger, start, script, rest in (("GDB", build.gdb, session.gdb, ["-x", "script", "--args"]),
                                                  ("LLDB", build.lldb, session.lldb, ["-s", "script", "--"])):
                if not script or options.debugger not in (None, debugger):
                    continue
                first = ["settings set target.disable-aslr false"] * (debugger == "LLDB")
                (work / "script").write_text("\n".join([*first, *script, ""]))
                stock, clew = ([*start(with_clew), *rest, *session.program] for with_clew in (False, True))
                seconds, warm, cold, added = compare(stock, clew, work, options.runs)
                print(f"| {session.name} | {debugger} | {seconds:.2f} s | {warm:.2f} | {cold:.2f} | {added:.0f} MB |",
                      flush=True)
                is_over |= max(warm, cold) > LIMITS[debugger] or added > MEMORY_LIMIT_MB
    return int(is_over)


if __name__ == "__main__":
    sys.exit(main())
