"""Runs a program until it crashes, and leaves its core as CORE.

usage: dump_core.py TARGET CORE PROGRAM [ARGUMENT...]

TARGET is one to run under QEMU, which then writes the core, or `kernel`.
"""

import resource
import subprocess
import sys
from pathlib import Path

import qemu
import riscv_core
from targets import TARGETS

target, core, *argv = sys.argv[1:]
if target == "riscv64":
    sys.exit(riscv_core.dump(TARGETS[target], argv, Path(core)))
resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)
before = set(Path().iterdir())
process = subprocess.Popen(argv) if target == "kernel" else qemu.start(TARGETS[target], argv, [],
                                                                       stderr=subprocess.DEVNULL)
process.wait(timeout=100)
[written] = set(Path().glob("core*" if target == "kernel" else "qemu_*.core")) - before
written.rename(core)
