"""Scores a debugger's `bt` against the true stack, on optimized programs whose unwind tables are erased."""

import argparse
import json
import os
import random
import shutil
import sys
from pathlib import Path

import backtraces
import programs
import true_stacks
from build_tree import BuildTree
from targets import TARGETS, Target


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench accuracy", description=__doc__)
    parser.add_argument("--debugger", choices=backtraces.DEBUGGERS, default="lldb")
    parser.add_argument("--stock", action="store_true", help="measure the debugger without Clew")
    parser.add_argument("--program", nargs="+", choices=programs.DRIVERS, default=list(programs.DRIVERS))
    parser.add_argument("--target", nargs="+", choices=programs.TARGET_NAMES, default=programs.TARGET_NAMES)
    parser.add_argument("--form", nargs="+", choices=programs.FORMS, default=["symbols", "stripped"])
    parser.add_argument("--samples", type=int, default=300, help="stops in each run (default: 300)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show", type=int, default=0, metavar="N", help="print each run's first N failures")
    parser.add_argument("--require", type=float, default=0, metavar="PERCENT", help="fail if any run is less exact")
    return parser.parse_args()


def stage(folder: Path, form: str) -> Path:
    """Every form runs under one name, since a program's path can change which instructions it executes."""
    return Path(shutil.copy(folder / form, folder / "subject"))


def load_truth(target: Target, folder: Path) -> dict[int, true_stacks.Stack]:
    """The stacks that two runs agree on, which leaves out whatever depends on time or chance."""
    saved = folder / "stacks.json"
    if not saved.exists():
        first, second = (true_stacks.trace(target, stage(folder, form)) for form in ("symbols", "stripped"))
        saved.write_text(json.dumps([stack for pc, stack in first.items() if second.get(pc) == stack]))
    return {stack[0]: stack for stack in json.loads(saved.read_text())}


def measure(options: argparse.Namespace, build: BuildTree, driver: Path, target: Target) -> list[backtraces.Score]:
    folder = programs.build(driver, target, build.folder / "benchmarks")
    truth = load_truth(target, folder)
    # A stop in main itself would be right for any debugger.
    candidates = sorted(pc for pc, stack in truth.items() if len(stack) > 1 + true_stacks.FRAMES_BELOW_MAIN)
    sample = random.Random(options.seed).sample(candidates, min(options.samples, len(candidates)))
    scores = []
    for form in options.form:
        printed = backtraces.collect(options.debugger, build, not options.stock, target, stage(folder, form), sample)
        scores.append(backtraces.judge({pc: truth[pc] for pc in sample}, printed))
        for failure in scores[-1].failures[:options.show]:
            print(folder / form, failure, sep="\n", file=sys.stderr)
    return scores


def markdown_row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def print_row(program: str, target: str, scores: list[backtraces.Score]) -> None:
    shares = (f"{count / score.stops:.1%}" for score in scores for count in (score.exact, score.misleading))
    print(markdown_row(program, target, str(scores[0].stops), *shares), flush=True)


def main() -> int:
    options, build = parse_arguments(), BuildTree()
    os.environ["PATH"] = build.search_path
    columns = [f"{form}: {kind}" for form in options.form for kind in ("exact", "misleading")]
    print(markdown_row("Program", "Target", "Stops", *columns))
    print("|---|---|--:|" + "--:|" * len(columns))
    rows = []
    for name in options.program:
        for target in map(TARGETS.get, options.target):
            if programs.exists_for(programs.DRIVERS[name], target):
                rows.append(measure(options, build, programs.DRIVERS[name], target))
                print_row(name, target.name, rows[-1])
    if not rows:
        raise SystemExit("none of these programs can be built for these targets")
    print_row("all", "all", [backtraces.Score(sum(score.stops for score in column),
                                              sum(score.misleading for score in column),
                                              [failure for score in column for failure in score.failures])
                             for column in zip(*rows)])
    return int(any(100 * score.exact < options.require * score.stops for row in rows for score in row))


if __name__ == "__main__":
    sys.exit(main())
