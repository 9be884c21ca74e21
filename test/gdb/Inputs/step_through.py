"""Steps into each call of the programs in test/thunks/Inputs, and fails unless GDB stops in the callee.

usage: step_through.py TARGET   takes the stubs of that target
"""

import dataclasses
import re
import subprocess
import sys
from pathlib import Path

import qemu
import stubs
from build_tree import BuildTree
from targets import TARGETS


def steps(name: str, stub: stubs.Stub) -> str:
    target = TARGETS[stub.target]
    if target.name == "i386":
        # GDB lists no libraries for x86 under QEMU, so the program runs natively, with its own loader.
        loader = f"-Wl,--dynamic-linker={target.sysroot}/lib/ld-linux.so.2,-rpath,{target.sysroot}/lib"
        stub = dataclasses.replace(stub, flags=f"{stub.flags} {loader},--disable-new-dtags")
    program = stubs.build(stub, Path(name))
    commands = [*(f"tbreak {stub.source}:{stubs.line_of(stub.source, call)}" for call in stubs.CALLS),
                *["continue", "echo STEP\\n", "step"] * len(stubs.CALLS)]

    def run(*start: str) -> str:
        return subprocess.run([*BuildTree().gdb(True), program, *(f"-ex={line}" for line in (*start, *commands))],
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120).stdout

    if target.family.name == "x86":
        return run("starti")
    with qemu.waiting_stub(target, [str(program)]) as socket:
        return run(f"set sysroot {target.sysroot}", f"set solib-search-path {program.parent}",
                   f"target remote {socket}")


chosen = {name: stub for name, stub in stubs.STUBS.items() if stub.target == sys.argv[1]}
failures = 0
for name, stub in chosen.items():
    output = steps(name, stub)
    # One ordinary stop: the frame, and its line. An optimizer moves lines about, so there the frame must tell.
    stop = r"^STEP\n(\w+) +\(.*\n\d+\t" if "-O2" in stub.callee_flags else r"^STEP\n.*\n\d+\t.*// in (\w+)$"
    if tuple(re.findall(stop, output, re.MULTILINE)) != stubs.CALLEES:
        print(f"error: {name}", output, sep="\n")
        failures += 1
sys.exit(failures or not chosen)
