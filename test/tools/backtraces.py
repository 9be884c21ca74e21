"""Stops a real debugger at chosen addresses of a program under QEMU, and judges what its `bt` prints."""

import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import qemu
from build_tree import BuildTree
from targets import Target
from true_stacks import FRAMES_BELOW_MAIN, Stack

MAX_FRAMES = 200
TIME_LIMIT = 900


def _lldb(build: BuildTree, with_clew: bool, program: Path, stub: Path, addresses: list[int]) -> list[str]:
    script = stub.with_name("commands")
    script.write_text("\n".join([
        "settings set stop-disassembly-display never",
        r'settings set frame-format "FRAME ${frame.index} ${frame.pc}\n"',
        # Breakpoints come first, because LLDB may resume a stripped static program as it connects.
        *(f"breakpoint set --one-shot true --shlib {program.name} --address {pc:#x}" for pc in addresses),
        f"process connect --plugin gdb-remote unix-connect://{stub}",
        *[f"bt {MAX_FRAMES}", "continue"] * (len(addresses) + 1), ""]))
    return [*build.lldb(with_clew), str(program), "--source", str(script)]


def _gdb(build: BuildTree, with_clew: bool, program: Path, stub: Path, addresses: list[int]) -> list[str]:
    # As options and not as a script, which would end at the first error.
    commands = ["set backtrace past-main on", "set breakpoint always-inserted on",
                "set print frame-info location-and-address", f"target remote {stub}",
                *(f"tbreak *{pc:#x}" for pc in addresses), *["continue", f"bt {MAX_FRAMES}"] * len(addresses)]
    return [*build.gdb(with_clew), str(program), *(f"-ex={command}" for command in commands)]


# Each gives a command that prints, at every stop, one line per frame that _FRAME matches.
DEBUGGERS = {"lldb": _lldb, "gdb": _gdb}
_FRAME = re.compile(r"^(?:\W*FRAME |#)(\d+) +0x([0-9a-f]+)", re.MULTILINE)


def collect(debugger: str, build: BuildTree, with_clew: bool, target: Target, program: Path,
            addresses: list[int]) -> dict[int, Stack]:
    """What the debugger prints at the first visit to each address. Its output is kept beside the program."""
    transcript = program.with_name("transcript")
    with (qemu.waiting_stub(target, [f"./{program.name}"], cwd=program.parent, stdout=subprocess.DEVNULL) as stub,
          transcript.open("w") as output):
        subprocess.run(DEBUGGERS[debugger](build, with_clew, program, stub, addresses), timeout=TIME_LIMIT,
                       stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                       env={**os.environ, "DEBUGINFOD_URLS": "", "CLEW_CACHE_DIR": str(stub.with_name("cache"))})
    stacks: list[Stack] = []
    for index, pc in _FRAME.findall(transcript.read_text(errors="replace")):
        if index == "0" or not stacks:
            stacks.append([])
        stacks[-1].append(int(pc, 16) & ~int(target.family.has_mode_bit))
    return {stack[0]: stack for stack in stacks}


@dataclass
class Score:
    stops: int = 0
    misleading: int = 0  # printed a wrong frame, as against stopping short
    failures: list[str] = field(default_factory=list)

    @property
    def exact(self) -> int:
        return self.stops - len(self.failures)


def judge(truth: dict[int, Stack], printed: dict[int, Stack]) -> Score:
    """An address where the debugger never stopped counts as a failure."""
    score = Score(stops=len(truth))
    for pc, wanted in truth.items():
        got = printed.get(pc, [])
        is_wrong = got != wanted[:len(got)]
        if is_wrong or len(got) < len(wanted) - FRAMES_BELOW_MAIN:
            score.misleading += is_wrong
            score.failures.append("\n".join(f"{label:8}{' '.join(map(hex, stack))}"
                                            for label, stack in (("true", wanted), ("printed", got))))
    return score
