#!/usr/bin/env python3
"""Steps into each of a sample's four calls in real LLDB, and checks where every step ends.

usage: step_through.py TARGET   checks every stub of that target
"""

import contextlib
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import qemu
from build_tree import BuildTree
from stubs import CALLEES, CALLS, STUBS, Stub, build, line_of
from targets import TARGETS

STOP = re.compile(r"stop reason = (.*)\n.*frame #0: \S+ (.*)")


@contextlib.contextmanager
def starting(stub: Stub, program: Path) -> Iterator[list[str]]:
    """Yields the commands that run the program to its first breakpoint: natively, or under QEMU."""
    target = TARGETS[stub.target]
    if target.sysroot == "/":
        yield ["settings set target.disable-aslr false", "run"]
        return
    with qemu.waiting_stub(target, [str(program)]) as socket:
        yield [f"process connect --plugin gdb-remote unix-connect://{socket}", "continue"]


def debug(stub: Stub, program: Path, with_clew: bool, before: list[str], after: list[str]) -> str:
    with starting(stub, program) as start:
        commands = ["settings set interpreter.stop-command-source-on-error false", *before, *start, *after]
        script = program.with_name("commands")
        script.write_text("\n".join(commands) + "\n")
        sysroot = TARGETS[stub.target].sysroot
        platform = [] if sysroot == "/" else ["-O", f"platform select remote-linux --sysroot {sysroot}"]
        return subprocess.run([*BuildTree().lldb(with_clew), *platform, program, "-s", script], timeout=60, text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout


def wrong_steps(stub: Stub, program: Path, with_clew: bool) -> list[str]:
    """A description of each step that did not end, with one stop, on its callee's first line."""
    output = debug(stub, program, with_clew, [f"b {stub.source}:{line_of(stub.source, call)}" for call in CALLS],
                   ["step", "continue"] * len(CALLS))
    steps = re.findall(r"^\(lldb\) step\n(.*?)(?=^\(lldb\) |\Z)", output, re.DOTALL | re.MULTILINE)
    source = "callee.c" if stub.source == "caller.c" else stub.source
    wrong = []
    for index, (call, callee) in enumerate(zip(CALLS, CALLEES)):
        stops = STOP.findall(steps[index]) if index < len(steps) else []
        # An optimizer leaves no prologue, and moves lines about. LLDB says "step in" only past a prologue.
        # Nor does LLDB find one before a function that has none, as AArch64's resolvers do.
        is_optimized = "-O2" in stub.callee_flags or (stub.target, stub.kind) == ("aarch64", "ifunc")
        place = f"`{callee}" if is_optimized else f"{source}:{line_of(source, 'in ' + callee)}:"
        is_bare = is_optimized or (callee == "bare" and (stub.compiler == "clang" or stub.target == "aarch64"))
        reasons = ("step in", "run to address") if is_bare else "step in"
        if len(stops) != 1 or not stops[0][0].startswith(reasons) or place not in stops[0][1]:
            wrong.append(f"{call}: wanted {place} got {stops}")
    return wrong


def main(target: str, *only: str) -> int:
    failed = False
    for name, stub in STUBS.items():
        if target not in (stub.target, "all") or (only and name not in only):
            continue
        program = build(stub, Path(name))
        listed = json.loads(subprocess.check_output([BuildTree().clew, "thunks", "--json", program]))
        wrong = wrong_steps(stub, program, with_clew=True)
        if stub.kind and stub.kind not in (thunk["kind"] for thunk in listed):
            wrong.append(f"no thunk of kind {stub.kind} is listed")
        print(f"{name}: {'FAILED' if wrong else 'ok'}", *wrong, sep="\n  ", flush=True)
        failed |= bool(wrong)
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
