"""Runs a debugger on firmware for QEMU's `virt` board.

usage: board.py FIRMWARE COMMAND...    `{socket}` in the command names the stub
"""

import subprocess
import sys

from qemu import listening


def launch(socket):
    return subprocess.Popen(["qemu-system-riscv32", "-M", "virt", "-bios", "none", "-nodefaults", "-display", "none",
                             "-kernel", sys.argv[1], "-S", "-gdb", f"unix:{socket},server,wait=off"],
                            stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


with listening(launch, "QEMU could not start") as socket:
    sys.exit(subprocess.run([word.replace("{socket}", str(socket)) for word in sys.argv[2:]]).returncode)
