"""The true call stack at each instruction, from a shadow stack kept over QEMU's instruction trace.

No unwind table and no unwinder takes part, so the answer owes nothing to what it is used to judge.
"""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import qemu
from targets import Family, Target

Stack = list[int]  # the pc, then each return address outwards

# _start and glibc's two start-up functions. A debugger need not show them, but must show no others.
FRAMES_BELOW_MAIN = 3
# The frames that `exit` leaves open. Many more means a longjmp, which a shadow stack cannot follow.
MAX_FRAMES_AT_EXIT = 24
MAX_SWITCH_DISTANCE = 4096

_LISTING = re.compile(r"0x([0-9a-f]+):  (?:((?:(?:[0-9a-f]{2})+ )+) +)?(.*)")


class Instruction(NamedTuple):
    size: int
    is_call: bool
    may_return: bool
    governs: int  # the instructions after it (a delay slot, an IT block) where a breakpoint is unreliable
    is_plain_return: bool = False


def _decode(family: Family, encoding: str | None, text: str) -> Instruction:
    text = " ".join(text.split()) + " "
    if if_then := re.match(r"i(t[te]{0,3}) ", text):
        governs = len(if_then[1])
    else:
        governs = int(bool(family.delay_slot and re.match(r"j|b(?!reak)", text)))
    size = len(encoding.replace(" ", "")) // 2 if encoding else 4
    return Instruction(size, bool(family.call.match(text)), bool(family.possible_return.match(text)), governs,
                       text.split() == ["bx", "lr"])


def _executed(family: Family, log: Iterable[str]) -> Iterator[tuple[int, Instruction]]:
    code: dict[int, Instruction] = {}
    helper = Instruction(4, is_call=False, may_return=True, governs=0)
    for line in log:
        if line.startswith("Trace"):
            pc = int(line.split("/", 2)[1], 16)
            yield pc, helper if pc in family.kernel_helpers else code[pc]
        elif listing := _LISTING.match(line):
            code[int(listing[1], 16)] = _decode(family, listing[2], listing[3])


def _first_stacks(family: Family, executed: Iterable[tuple[int, Instruction]]) -> dict[int, Stack]:
    stacks: dict[int, Stack] = {}
    seen: set[int] = set()
    returns: list[int] = []
    jumps_that_link: set[int] = set()  # ARM's soft-float routines use `bl` as a plain jump
    transfer: tuple[int, Instruction] | None = None
    governed = 0
    for pc, instruction in executed:
        if transfer and not (family.delay_slot and pc == transfer[0] + transfer[1].size):
            origin, branch = transfer
            transfer = None
            after = origin + branch.size + family.delay_slot
            if branch.is_call and pc != after:
                returns.append(after)
            elif branch.may_return and returns[-1:] == [pc]:
                returns.pop()
            elif branch.may_return and returns[-2:-1] == [pc]:
                jumps_that_link.add(returns[-1])
                del returns[-2:]
            elif branch.is_plain_return and returns and 0 < pc - returns[-1] < MAX_SWITCH_DISTANCE:
                returns.pop()  # Thumb-1's switch helpers return past the table that follows their call.
        if pc not in seen:
            seen.add(pc)
            if len(returns) >= FRAMES_BELOW_MAIN and not governed and pc not in family.kernel_helpers:
                stacks[pc] = [pc, *reversed(returns)]
        governed = instruction.governs or max(governed - 1, 0)
        if instruction.is_call or instruction.may_return:
            transfer = pc, instruction
    if len(returns) > MAX_FRAMES_AT_EXIT:
        raise SystemExit(f"the program left {len(returns)} frames open; longjmp and exceptions cannot be traced")
    return {pc: stack for pc, stack in stacks.items() if jumps_that_link.isdisjoint(stack[:-FRAMES_BELOW_MAIN])}


def trace(target: Target, program: Path) -> dict[int, Stack]:
    """Maps each address that a static program executes to its stack the first time there."""
    reader, writer = os.pipe()
    flags = ["-singlestep", "-d", "in_asm,exec,nochain", "-D", f"/dev/fd/{writer}"]
    process = qemu.start(target, [f"./{program.name}"], flags, cwd=program.parent, pass_fds=(writer,),
                         stdout=subprocess.DEVNULL)
    os.close(writer)
    with open(reader, errors="replace") as log:
        stacks = _first_stacks(target.family, _executed(target.family, log))
    if process.wait():
        raise SystemExit(f"{program} exited with status {process.returncode}")
    return stacks
