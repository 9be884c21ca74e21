"""Builds and runs firmware for one of QEMU's boards.

usage: board.py build BOARD OUTPUT [FLAG...]    faults.c, with the handler from the guide
       board.py log BOARD FIRMWARE               writes what each fault prints to NAME.log, and lists them in `logs`
       board.py debug BOARD FIRMWARE COMMAND...  `{socket}` in the command names the stub

With $PSP, the stub offers a `psp` register with that value, in the feature that $FEATURE names.
With $BANKED, a list of NAME=VALUE, it offers those.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import probe
from qemu import listening

INPUTS = Path(__file__).resolve().parent
GUIDE = INPUTS.parents[2] / "docs/firmware.md"
# The machine, the compiler's flags, and where flash and RAM are.
BOARDS = {
    "a15": ("virt", "-mcpu=cortex-a15", 0x40010000, 0x40100000),
    "m0": ("microbit", "-mcpu=cortex-m0", 0, 0x20000000),
    "m3": ("mps2-an385", "-mcpu=cortex-m3", 0, 0x20000000),
    "m4f": ("mps2-an386", "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16", 0, 0x20000000),
    "m33": ("mps2-an505", "-mcpu=cortex-m33 -mfloat-abi=hard -mfpu=fpv5-sp-d16", 0x10000000, 0x38000000),
}


def build(board: str, output: str, *flags: str) -> None:
    _, cpu, flash, ram = BOARDS[board]
    handler = Path(output + "-handler.c")
    handler.write_text(re.search(r"```c\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1])
    subprocess.run(["arm-none-eabi-gcc", "-mthumb", *cpu.split(), *flags, "-Wall", "-Werror", "-nostartfiles",
                    "--specs=nano.specs", f"-Wl,--defsym=FLASH={flash},--defsym=RAM={ram},--no-warn-rwx-segments",
                    "-T", INPUTS / "firmware.ld", INPUTS / "faults.c", INPUTS / "system_calls.c", handler,
                    "-o", output], check=True)


def qemu(board: str, firmware: str, console: str) -> list[str]:
    return ["qemu-system-arm", "-M", BOARDS[board][0], "-nodefaults", "-display", "none", "-kernel", firmware,
            "-chardev", f"file,id=console,path={console}", "-semihosting-config", "target=native,chardev=console"]


def log(board: str, firmware: str) -> None:
    subprocess.run(qemu(board, firmware, "console"), check=True, timeout=60, stderr=subprocess.DEVNULL)
    logs = {text.split()[0] + ".log": text for text in Path("console").read_text().split("fault ")[1:]}
    for name, text in logs.items():
        Path(name).write_text(text)
    Path("logs").write_text("\n".join(logs))


def debug(board: str, firmware: str, *command: str) -> None:
    def launch(socket: Path) -> subprocess.Popen[bytes]:
        waiting = ["-S", "-gdb", f"unix:{socket},server,wait=off"]
        return subprocess.Popen([*qemu(board, firmware, "/dev/null"), *waiting],
                                stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    with listening(launch, f"QEMU could not start {firmware}") as socket:
        if "PSP" in os.environ:
            # In a handler, sp is msp.
            socket = probe.start(socket, os.environ["FEATURE"], {"msp": None, "psp": int(os.environ["PSP"], 16)})
        if "BANKED" in os.environ:
            pairs = (pair.split("=") for pair in os.environ["BANKED"].split(","))
            socket = probe.start(socket, "net.sourceforge.openocd.banked", {name: int(at, 16) for name, at in pairs})
        sys.exit(subprocess.run([word.replace("{socket}", str(socket)) for word in command]).returncode)


if __name__ == "__main__":
    {"build": build, "log": log, "debug": debug}[sys.argv[1]](*sys.argv[2:])
