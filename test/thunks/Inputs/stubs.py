#!/usr/bin/env python3
"""Builds a program for each kind of stub. All make the same four calls, on lines that comments mark.

usage: stubs.py STUB FOLDER   builds FOLDER/program, and prints its target
       stubs.py               lists the stubs
"""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from targets import TARGETS

HERE = Path(__file__).resolve().parent
CALLS = ("first call", "later call", "through a pointer", "last call")
CALLEES = ("callee", "callee", "pointed", "bare")


@dataclass(frozen=True)
class Stub:
    target: str
    kind: str | None  # what `clew thunks` calls it; None if the call has no stub
    flags: str = ""  # for the program
    callee_flags: str = ""
    shared: bool = True  # whether the callees are in a library
    compiler: str = "gcc"
    source: str = "caller.c"


LLD, GOLD, MOLD = "-fuse-ld=lld", "-fuse-ld=gold", "-fuse-ld=mold"
NOW, FIXED = "-Wl,-z,now", "-fno-pic -no-pie"
IBT, RETPOLINE_PLT = "-fcf-protection", f"{LLD} -Wl,-z,retpolineplt"
TABLE = f"-DTABLE {HERE}/jump_table.S"
NAMED = f"-DTABLE {HERE}/named_stubs.S"
FAR = f"-static {FIXED} -Wl,-T,{HERE}/far.ld"
ARM_CALLEE = "-DFAR -marm -fno-pic"
THUMB_CALLEE = "-DFAR -mthumb -fno-pic"

STUBS = {
    "jump-table": Stub("x86_64", "jump", TABLE, shared=False),
    "jump-table-optimized": Stub("x86_64", "jump", TABLE, "-O2", shared=False),
    "jump-table-i386": Stub("i386", "jump", f"{TABLE} {FIXED}", shared=False),
    "jump-table-import": Stub("x86_64", "import", f"{TABLE} -DIMPORT"),
    "named": Stub("x86_64", "jump", NAMED, shared=False),
    "named-thumb": Stub("thumb", "jump", NAMED, "-marm", shared=False),
    "named-aarch64": Stub("aarch64", "jump", NAMED, shared=False),
    "plt": Stub("x86_64", "plt"),
    "plt-optimized": Stub("x86_64", "plt", callee_flags="-O2"),
    "plt-fixed": Stub("x86_64", "plt", FIXED),
    "plt-now": Stub("x86_64", "plt", NOW),
    "plt-ibt": Stub("x86_64", "plt", f"{IBT} -Wl,-z,ibtplt"),
    "plt-got": Stub("x86_64", "plt", f"{HERE}/takes_addresses.c"),
    "plt-gold": Stub("x86_64", "plt", GOLD),
    "plt-lld": Stub("x86_64", "plt", LLD),
    "plt-lld-ibt": Stub("x86_64", "plt", f"{LLD} {IBT} -Wl,-z,force-ibt"),
    "plt-lld-retpoline": Stub("x86_64", "plt", RETPOLINE_PLT),
    "plt-lld-retpoline-now": Stub("x86_64", "plt", f"{RETPOLINE_PLT} {NOW}"),
    "plt-mold": Stub("x86_64", "plt", MOLD),
    "plt-i386": Stub("i386", "plt"),
    "plt-i386-lld-retpoline": Stub("i386", "plt", RETPOLINE_PLT, compiler="clang"),
    "plt-i386-mold": Stub("i386", "plt", MOLD, compiler="clang"),
    "plt-arm": Stub("arm", "plt"),
    "plt-thumb": Stub("thumb", "plt"),
    "plt-thumb-lld": Stub("thumb", "plt", LLD, compiler="clang"),
    "plt-aarch64": Stub("aarch64", "plt"),
    "plt-aarch64-lld": Stub("aarch64", "plt", LLD, compiler="clang"),
    "plt-riscv": Stub("riscv64", "plt"),
    "plt-riscv-lld": Stub("riscv64", "plt", LLD, compiler="clang"),
    "plt-mips": Stub("mipsel", "plt", f"{FIXED} -mplt -mno-shared"),
    "mips-stubs": Stub("mipsel", "lazy", "-fPIC"),
    "mips-stubs-optimized": Stub("mipsel", "lazy", "-fPIC", "-O2"),
    "mips64-stubs": Stub("mips64el", "lazy", "-fPIC"),
    "la25": Stub("mipsel", "la25", f"-static {FIXED} -mplt -mno-shared", "-fPIC", shared=False),
    "la25-lld": Stub("mipsel", "la25", f"{LLD} {FIXED}", "-fPIC", shared=False, compiler="clang"),
    "ifunc": Stub("x86_64", "plt", callee_flags="-DIFUNC"),
    "ifunc-static": Stub("x86_64", "ifunc", "-static", "-DIFUNC", shared=False),
    "ifunc-lld": Stub("x86_64", "ifunc", LLD, "-DIFUNC", shared=False),
    "ifunc-aarch64": Stub("aarch64", "ifunc", "-static", "-DIFUNC", shared=False),
    "no-plt": Stub("x86_64", None, "-fno-plt"),
    "retpoline-gcc": Stub("x86_64", "retpoline", "-fno-plt -mindirect-branch=thunk"),
    "retpoline-gcc-i386": Stub("i386", "retpoline", "-fno-plt -mindirect-branch=thunk"),
    "retpoline-clang": Stub("x86_64", "retpoline", "-fno-plt -mretpoline", compiler="clang"),
    "this-gcc": Stub("x86_64", "this-adjusting", compiler="g++", source="adjusting.cpp"),
    "this-clang": Stub("x86_64", "this-adjusting", compiler="clang++", source="adjusting.cpp"),
    "this-i386": Stub("i386", "this-adjusting", compiler="g++", source="adjusting.cpp"),
    "this-thumb": Stub("thumb", "this-adjusting", compiler="g++", source="adjusting.cpp"),
    "this-aarch64": Stub("aarch64", "this-adjusting", compiler="g++", source="adjusting.cpp"),
    "this-mips": Stub("mipsel", "this-adjusting", compiler="g++", source="adjusting.cpp"),
    "veneer-arm": Stub("arm", "veneer", FAR, ARM_CALLEE, shared=False),
    "veneer-thumb": Stub("thumb", "veneer", FAR, THUMB_CALLEE, shared=False),
    "veneer-arm-to-thumb": Stub("arm", "veneer", f"{FAR} -Wl,--pic-veneer", THUMB_CALLEE, shared=False),
    "veneer-thumb-to-arm": Stub("thumb1", "veneer", FAR, ARM_CALLEE, shared=False),
    "veneer-arm-lld": Stub("arm", "veneer", f"{LLD} {FAR}", THUMB_CALLEE, shared=False, compiler="clang"),
    "veneer-thumb-lld": Stub("thumb", "veneer", f"{LLD} {FAR}", ARM_CALLEE, shared=False, compiler="clang"),
    "veneer-aarch64": Stub("aarch64", "veneer", FAR, "-DFAR -fno-pic", shared=False),
    "veneer-aarch64-lld": Stub("aarch64", "veneer", f"{LLD} {FAR}", "-DFAR -fno-pic", shared=False, compiler="clang"),
}


def line_of(source: str, comment: str) -> int:
    lines = (HERE / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"// {comment}" in line)


def build(stub: Stub, folder: Path) -> Path:
    folder = folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    compiler = [*TARGETS[stub.target].compiler(stub.compiler), "-g", "-w"]
    inputs = [HERE / stub.source]
    if stub.source == "caller.c":
        inputs.append(folder / ("libcallee.so" if stub.shared else "callee.o"))
        how = ["-shared", "-fPIC"] if stub.shared else ["-c"]
        subprocess.run([*compiler, *how, *stub.callee_flags.split(), HERE / "callee.c", "-o", inputs[1]], check=True)
    linked = subprocess.run([*compiler, *stub.flags.split(), *inputs, "-o", folder / "program"],
                            capture_output=True, text=True)
    if linked.returncode != 0:
        raise SystemExit(linked.stderr)
    return folder / "program"


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print(*STUBS, sep="\n")
    elif len(sys.argv) == 3 and sys.argv[1] in STUBS:
        build(STUBS[sys.argv[1]], Path(sys.argv[2]))
        print(STUBS[sys.argv[1]].target)
    else:
        raise SystemExit(__doc__)
