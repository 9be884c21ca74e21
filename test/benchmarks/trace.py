"""Measures libclew-trace against its targets for speed and size."""

import argparse
import collections
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from build_tree import ROOT, BuildTree
from targets import TARGETS, Target

SAMPLES = Path(__file__).resolve().parent / "trace"
LIBRARY = sorted((ROOT / "plugin/trace").glob("*.c"))
UNWINDERS = {"clew": "`clew_backtrace`", "libunwind": "`unw_backtrace`", "glibc": "glibc's `backtrace`"}
PLACES = {"program": "the program", "dlopen": "a library from `dlopen`"}
# Debian builds these with CFI for all their code only on some CPUs.
FULL_CFI = {"x86_64", "i386", "aarch64"}


class Bench:
    def __init__(self, build: BuildTree, folder: Path):
        self.build, self.folder = build, folder
        self.targets: list[tuple[str, str, bool]] = []

    def run(self, *command) -> str:
        return subprocess.run(command, check=True, cwd=self.folder, stdout=subprocess.PIPE, text=True).stdout

    def speed(self, rounds: int, clock: str) -> None:
        self.run("gcc", "-O2", "-shared", "-fPIC", SAMPLES / "nest.c", "-o", "nest.so")
        self.run("gcc", "-O2", f"-I{self.build.folder}/include", SAMPLES / "timing.c", SAMPLES / "nest.c",
                 self.build.folder / "lib/libclew-trace.a", "-lunwind", "-o", "timing")
        for file in "nest.so", "timing":
            self.run(self.build.clew, "embed", file, "-o", file)
        samples = collections.defaultdict(list)
        for line in self.run("./timing", "./nest.so", str(rounds), clock).splitlines():
            unwinder, place, threads, nanoseconds = line.split()
            samples[unwinder, place, int(threads)].append(float(nanoseconds))
        cost = {key: statistics.median(values) for key, values in samples.items()}

        print("| Unwinder | 32 frames in | A frame | Two threads' rate |\n|---|---|--:|--:|")
        for unwinder, place, _ in (key for key in cost if key[2] == 1):
            one, two = cost[unwinder, place, 1], cost[unwinder, place, 2]
            print(f"| {UNWINDERS[unwinder]} | {PLACES[place]} | {one:.1f} ns | {one / two:.2f} |")
        ratio = cost["clew", "program", 1] / cost["libunwind", "program", 1]
        late = cost["clew", "dlopen", 1] / cost["libunwind", "dlopen", 1]
        scaling = cost["clew", "program", 1] / cost["clew", "program", 2]
        self.targets += [("A frame costs at most what libunwind's does", f"{ratio:.2f} times", ratio <= 1),
                         ("In a library from `dlopen`, at most twice that", f"{late:.2f} times", late <= 2),
                         ("Two threads have 1.8 times the rate of one", f"{scaling:.2f}", scaling >= 1.8)]

    def section_sizes(self, file: Path | str) -> dict[str, int]:
        rows = (line.split() for line in self.run(self.build.llvm_tools / "llvm-size", "-A", file).splitlines())
        return {row[0]: int(row[1]) for row in rows if len(row) == 3 and row[1].isdigit()}

    def library_with_cfi(self, target: Target) -> str:
        """libclew-trace as a shared library, with `.eh_frame` even where the compiler would put it elsewhere."""
        compiler = [*target.compiler("gcc"), "-O2", "-fPIC", "-fasynchronous-unwind-tables"]
        self.run(*compiler, "-g1", "-S", *LIBRARY)
        listings = [self.folder / f"{source.stem}.s" for source in LIBRARY]
        for listing in listings:
            listing.write_text(re.sub(r"\.cfi_sections.*", ".cfi_sections .eh_frame", listing.read_text()))
        self.run(*compiler, "-shared", "-Wl,--eh-frame-hdr", *listings, "-o", "library.so")
        return "library.so"

    def sizes(self, targets: list[Target]) -> None:
        print("| Target | Code | `.eh_frame` and header | Table | Ratio |\n|---|---|--:|--:|--:|")
        worst = collections.defaultdict(float)
        for target in targets:
            files = {"libclew-trace": self.library_with_cfi(target)}
            for name in ("libc.so.6", "libstdc++.so.6") if target.name in FULL_CFI else ():
                files[name] = self.run(*target.compiler("gcc"), f"-print-file-name={name}").strip()
            for name, file in files.items():
                self.run(self.build.clew, "recover", "--format", "table", file, "-o", "table")
                sections, table = self.section_sizes(file), (self.folder / "table").stat().st_size
                cfi = sections[".eh_frame"] + sections[".eh_frame_hdr"]
                worst[target.name] = max(worst[target.name], table / cfi)
                print(f"| {target.name} | {name} | {cfi:,} | {table:,} | {table / cfi:.0%} |", flush=True)
        self.targets += [(f"A table is at most 60% of the CFI on {name}", f"{ratio:.0%}", ratio <= 0.6)
                         for name, ratio in worst.items()]

    def code_size(self) -> None:
        self.run(*TARGETS["thumb"].compiler("gcc"), "-O2", "-fPIC", "-r", *LIBRARY, "-o", "thumb.o")
        size = int(self.run(self.build.llvm_tools / "llvm-size", "thumb.o").splitlines()[1].split()[0])
        self.targets.append(("Code and constants are under 16 KiB on Thumb-2", f"{size:,} bytes", size < 16 << 10))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench trace", description=__doc__)
    parser.add_argument("--only", choices=("speed", "size"))
    parser.add_argument("--target", nargs="+", choices=TARGETS, default=list(TARGETS), help="for the sizes")
    parser.add_argument("--runs", type=int, default=9, help="runs to take the median of (default: 9)")
    parser.add_argument("--clock", choices=("wall", "cpu"), default="wall",
                        help="cpu suits a busy machine, but does not count time that a thread spends waiting")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(BuildTree(), Path(folder))
        if options.only != "size":
            bench.speed(options.runs, options.clock)
            print()
        if options.only != "speed":
            bench.sizes([TARGETS[name] for name in options.target])
            bench.code_size()
            print()
    print("| Target | Measured | Met |\n|---|--:|---|")
    for target, measured, is_met in bench.targets:
        print(f"| {target} | {measured} | {'yes' if is_met else 'NO'} |")


if __name__ == "__main__":
    main()
