"""Times a cold `clew recover` of large programs, and of made-up ones that grow tenfold."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import erase_unwind
from build_tree import BuildTree
from debian import Archive
from targets import TARGETS

HERE = Path(__file__).resolve().parent


def cost(*command: object) -> tuple[float, int]:
    """The wall time in seconds and the peak memory in MiB of one run."""
    started = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - started, usage.ru_maxrss >> 10


def medians(runs: int, *commands: list) -> list[tuple[float, int]]:
    """The commands take turns, so that a busy moment slows them all."""
    rounds = [[cost(*command) for command in commands] for _ in range(runs)]
    return [tuple(map(statistics.median, zip(*costs))) for costs in zip(*rounds)]


def print_compilers(build: BuildTree, work: Path, runs: int, other: Path | None) -> None:
    subprocess.run(["cc", "-O2", HERE / "capstone_pass.c", "-lcapstone", "-o", work / "capstone"], check=True)
    rival = "The other build" if other else "One Capstone pass"
    print(f"| `cc1` for | Code | `clew recover` | Memory | {rival} | Ratio |\n|---|--:|--:|--:|--:|--:|")
    for name in ("x86_64", "thumb", "mipsel"):
        package = Archive(TARGETS[name].debian, build.folder / "benchmarks").unpack("cpp-12")
        erase_unwind.erase(next(package.rglob("cc1")), work / "cc1", "all")
        subprocess.run(["llvm-objcopy", "-Obinary", "-j.text", work / "cc1", work / "text"], check=True)
        recover = ["recover", work / "cc1", "-o", work / "out"]
        (clew, memory), (theirs, _) = medians(
            runs, [build.clew, *recover], [other, *recover] if other else [work / "capstone", name, work / "text"])
        print(f"| {name} | {(work / 'text').stat().st_size / 1e6:.0f} MB | {clew:.2f} s | {memory:.0f} MiB "
              f"| {theirs:.2f} s | {clew / theirs:.2f} |", flush=True)


def block(number: int) -> str:
    return f"push %rbx; mov ${number}, %edi; call leaf; pop %rbx"


def called_functions(count: int) -> Iterator[str]:
    yield "call f0; ret"
    for number in range(count):
        callees = "".join(f"call f{callee};" for callee in (2 * number + 1, 2 * number + 2) if callee < count)
        yield f".p2align 4; f{number}: push %rbp; {callees} pop %rbp; {block(number)}; ret"


def unreferenced_functions(count: int) -> Iterator[str]:
    yield "ret"
    for number in range(count):
        yield f".p2align 4; {block(number)}; ret"


def one_function(count: int) -> Iterator[str]:
    for number in range(count):
        yield f"b{number}: {block(number)}; test %eax, %eax; je b{number * 7919 % count}"
    yield "ret"


def one_switch(count: int) -> Iterator[str]:
    yield f"push %rbp; again: cmp ${count - 1}, %rax; ja done; jmp *table(,%rax,8)"
    for number in range(count):
        yield f"c{number}: {block(number)}; jmp again"
    yield "done: pop %rbp; ret; .section .rodata; table:"
    for number in range(count):
        yield f".quad c{number}"


SHAPES: dict[str, Callable[[int], Iterator[str]]] = {
    "Functions that call each other": called_functions,
    "Functions that nothing refers to": unreferenced_functions,
    "Blocks of one function": one_function,
    "Cases of one switch": one_switch,
}


def print_growth(build: BuildTree, work: Path, runs: int, count: int) -> None:
    print(f"| Program of | {count:,} | {10 * count:,} | Time grows | Memory grows |\n|---|--:|--:|--:|--:|")
    for title, shape in SHAPES.items():
        commands = []
        for size in (count, 10 * count):
            source = "\n".join([".globl _start; _start: call body; hlt; leaf: test %edi, %edi; jz 1f; 1: ret; body:",
                                *shape(size), ""])
            subprocess.run(["cc", "-xassembler", "-", "-nostdlib", "-static", "-s", "-o", work / str(size)],
                           input=source, text=True, check=True)
            commands.append([build.clew, "recover", work / str(size), "-o", work / "out"])
        (small, little), (large, much) = medians(runs, *commands)
        print(f"| {title} | {small:.2f} s | {large:.2f} s | {large / small:.1f} | {much / little:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench scale", description=__doc__)
    parser.add_argument("--only", choices=["cc1", "growth"])
    parser.add_argument("--runs", type=int, default=5, help="runs to take the median of (default: 5)")
    parser.add_argument("--count", type=int, default=25000, help="the size of the smaller made-up programs")
    parser.add_argument("--against", type=Path, help="another build of `clew`, to time in place of Capstone")
    options, build = parser.parse_args(), BuildTree()
    os.environ["PATH"] = build.search_path
    with tempfile.TemporaryDirectory() as folder:
        if options.only != "growth":
            print_compilers(build, Path(folder), options.runs, options.against)
            print()
        if options.only != "cc1":
            print_growth(build, Path(folder), options.runs, options.count)


if __name__ == "__main__":
    main()
