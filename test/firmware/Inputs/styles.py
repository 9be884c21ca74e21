"""Prints one real fault again as other handlers and debuggers would, and checks that `clew bt` reads each alike.

usage: styles.py FIRMWARE LOG...
"""

import json
import re
import struct
import subprocess
import sys
from pathlib import Path


class Fault:
    """What the guide's handler printed."""

    def __init__(self, text: str):
        logged = {name: int(value, 16) for name, value in re.findall(r"(\w+)=(\w+)", text)}
        self.token, self.frame, self.psp, self.r7 = (logged[name] for name in ("exc_return", "sp", "psp", "r7"))
        self.words = {int(start, 16) + 4 * index: int(word, 16)
                      for start, row in re.findall(r"^(\w{8}):(.*)", text, re.MULTILINE)
                      for index, word in enumerate(row.split())}
        self.stacked = {name: self.words[self.frame + 4 * index]
                        for index, name in enumerate(["r0", "r1", "r2", "r3", "r12", "lr", "pc", "xpsr"])}
        self.sp = self.frame + (32 if self.token & 16 else 104) + (self.stacked["xpsr"] >> 9 & 1) * 4
        self.msp = 0x20003f00 if self.token & 4 else self.frame

    def registers(self, form: str, per_line: int = 1, case=str.lower, **more: int) -> str:
        items = [form.format(case(name), value) for name, value in {**self.stacked, "r7": self.r7, **more}.items()]
        return "".join(" ".join(items[i:i + per_line]) + "\n" for i in range(0, len(items), per_line))

    def rows(self, start: int, size: int):
        """Each row's address and bytes, as far as the dump goes."""
        while start in self.words:
            addresses = [at for at in range(start, start + size, 4) if at in self.words]
            yield start, b"".join(struct.pack("<I", self.words[at]) for at in addresses)
            start += size

    def dump(self, start: int, lead: str, item: str, size: int = 16, unit: str = "I", tail: str = "") -> str:
        return "".join(lead.format(at) + "".join(item.format(*value) for value in struct.iter_unpack(unit, row))
                       + tail.format(re.sub(rb"[^ -~]", b".", row).decode()) + "\n"
                       for at, row in self.rows(start, size))


def prefixed(form: str, text: str) -> str:
    return "".join(form.format(line=line, tick=10000000 + 4 * number) + "\n"
                   for number, line in enumerate(text.splitlines()))


def in_hex(data: bytes, size: int) -> str:
    return "".join(data[at:at + size].hex() + "\n" for at in range(0, len(data), size))


def styles(f: Fault) -> dict[str, str]:
    r = f.stacked
    plain = f.registers("{} = 0x{:08X}", case=str.upper, sp=f.sp) + f.dump(f.sp, "0x{:08X}:", " 0x{:08X}")
    noise = "boot: sp=0x20004000\nip: 192.168.1.20\nr1: link up\nrx 12 34 ab cd\nidle\nidle\nidle\n"
    every = [r["r0"], r["r1"], r["r2"], r["r3"], 4, 5, 6, f.r7, 8, 9, 10, 11, r["r12"], f.sp, r["lr"], r["pc"]]
    nuttx = list(zip("R0 R1 R2 R3 R4 R5 R6 FP R8 SB SL R11 IP SP LR PC".split(), every))
    (_, stack), = f.rows(f.frame, 1 << 16)
    memory = struct.pack("<2I", f.frame, f.frame + len(stack)) + stack
    zephyr = (struct.pack("<2s2H2BI", b"ZE", 2, 3, 5, 0, 0)
              + struct.pack("<c2H17I", b"A", 2, 68, *r.values(), f.sp, *every[4:12]) + b"M\1\0" + memory)
    catcher = struct.pack("<4s21I", b"cC\3\0", 0, *every, r["xpsr"], f.msp, f.psp, 3) + memory
    return {
        "plain": plain,
        "several to a line": f.registers("{}: {:08x},", 4, r13=f.sp) + f.dump(f.sp, "{:08x}:", " {:08x}", 32),
        "no padding": f.registers("{} = {:x}", sp=f.frame, exc_return=f.token) + f.dump(f.frame, "{:x}:", " {:x}"),
        "no marks": f.registers("{:4} {:08x}", 2, sp=f.sp) + f.dump(f.sp, "{:08x} ", " {:08x}"),
        "sp at the frame": f.registers("{}={:#x}", 3, sp=f.frame) + f.dump(f.frame, "{:#x}:", " {:#010x}"),
        "sp at the frame, dump above": f.registers("{}={:#x}", sp=f.frame, exc_return=f.token)
        + f.dump(f.sp, "{:#x}:", " {:#010x}"),
        "sp past a basic frame": f.registers("{}={:#x}", sp=f.frame + 32) + f.dump(f.frame, "{:#x}:", " {:#010x}"),
        "no sp": f.registers("stacked_{} = 0x{:08x}") + f.dump(f.frame, "[0x{:08x}] =", " 0x{:08x}", 4),
        "both links": f.registers("Stacked {}: 0x{:08x}", case=str.upper) + f"LR: {f.token:#x}\nMSP: {f.msp:#x}\n"
        + f"PSP: {f.psp:#x}\n" + f.dump(f.frame, "0x{:08x} ->", " 0x{:08x}", 4),
        "only the frame": f"EXC_RETURN {f.token:08x} MSP {f.msp:08x} PSP {f.psp:08x} R7 {f.r7:08x}\n"
        + f.dump(f.frame, "{:08x} |", " {:08x}"),
        "table": " ".join(f"{name:8}" for name in [*r, "r7", "sp"]) + "\n"
        + " ".join(f"{value:08x}" for value in [*r.values(), f.r7, f.sp]) + "\n" + f.dump(f.sp, "{:08x}:", " {:08x}"),
        "timestamps and colour": prefixed("[12:04:33.{tick}] \033[1;31m<err> os: {line}\033[0m\r",
                                          noise + plain + noise),
        "pasted colour": prefixed("2026-03-01T10:15:02.123Z ^[[31mE ({tick}) fault: {line}[0m", plain),
        "tick counts": prefixed("{tick} {line}", f.registers("{} {:08x}", sp=f.sp) + f.dump(f.sp, "{:08x}", " {:08x}")),
        "tick counts and colons": prefixed("{tick}: {line}", plain),
        "sentences": f"Fault (hard) at PC {r['pc']:#x}, LR was {r['lr']:#x}, stack pointer is {f.sp:#x}, "
        + f"R7 - {f.r7:08x}\n"
        + f.dump(f.sp, "0x{:08x} (sp+4):", " {:08x} add", 4),
        "interleaved": prefixed("{line}\nI (00{tick}) adc: 12 samples", plain),
        "GDB words": "(gdb) info registers\n" + f.registers("{0:15}{1:#x}    {1}", sp=f.sp) + "(gdb) x/256xw $sp\n"
        + f.dump(f.sp, "{:#x} <stack+16>:", "\t0x{:08x}") + "#0  report (sp=0x20001234, lr=4294967289) at a.c:1\n",
        "GDB bytes": f.registers("{0:15}{1:#x}    {1}", sp=f.sp) + f.dump(f.sp, "{:#x}:", "\t0x{:02x}", 8, "B"),
        "LLDB": f.registers("{:>8} = 0x{:08x}  fw`crash + 2", sp=f.sp)
        + f.dump(f.sp, "0x{:08x}:", " {:02x}", 16, "B", "  {}"),
        "OpenOCD": f.registers("(7) {} (/32): 0x{:08x}", sp=f.sp) + "> mdw 0x20000000 256\n"
        + f.dump(f.sp, "0x{:08x}:", " {:08x}", 32, tail=" "),
        "J-Link": f"PC = {r['pc']:08X}, CycleCnt = 0012ABCD\nR7 = {f.r7:08X}, R8 = 00000000\n"
        + f"SP(R13)= {f.sp:08X}, MSP= {f.msp:08X}, PSP= {f.psp:08X}, R14(LR) = {r['lr']:08X}\n"
        + f"XPSR = {r['xpsr'] & ~512:08X}: APSR = nZCvq, EPSR = 01000000, IPSR = 000 (NoException)\n"
        + f.dump(f.sp, "{:08X} =", " {:02X}", 16, "B", "  {}"),
        "hexdump": plain.split("0x%08X:" % f.sp)[0] + f.dump(f.sp, "{:08x} ", " {:02x}", 16, "B", "  |{}|"),
        "Zephyr": f"E: r0/a1:  0x{r['r0']:08x}  r1/a2:  0x{r['r1']:08x}\n"
        + f"E: r12/ip:  0x{r['r12']:08x} r14/lr:  0x{r['lr']:08x}\n"
        + f"E:  xpsr:  0x{r['xpsr']:08x}\nE: r7/v4:  0x{f.r7:08x}    psp:  0x{f.frame:08x}\n"
        + f"E: Faulting instruction address (r15/pc): 0x{r['pc']:08x}\n" + f.dump(f.frame, "E: {:08x}:", " {:08x}"),
        "Mbed": "++ MbedOS Fault Handler ++\n"
        + f.registers("{:5}: {:08X}", case=str.upper, sp=f.sp, psp=f.psp, msp=f.msp)
        + f"EXC_RETURN: {f.token:08X}\nMode : Thread\n" + f.dump(f.sp, "0x{:08X}:", " 0x{:08X}", 4),
        "CmBacktrace": f.dump(f.sp, "  addr: {:08x}    data:", " {:08x}", 4)
        + f.registers("{:3}: {:08x} ", 4, str.upper),
        # The rest follow their producers' sources.
        "old NuttX": f"up_dumpstate: sp:     {f.msp:08x}\n" + f.dump(f.sp, "up_stackdump: {:08x}:", " {:08x}", 32)
        + "".join(f"up_registerdump: R{n}: " + " ".join(f"{v:08x}" for v in every[n:n + 8]) + "\n" for n in (0, 8))
        + f"up_registerdump: xPSR: {r['xpsr'] & ~512:08x} BASEPRI: 000000f0 CONTROL: 00000000\n",
        "NuttX": "".join("up_dump_register: " + " ".join(f"{name}: {v:08x}" for name, v in nuttx[n:n + 4]) + "\n"
                         for n in range(0, 16, 4))
        + "dump_stack: User Stack:\ndump_stack:   base: 0x20000000\n"
        + f.dump(f.sp, "stack_dump: 0x{:08x}:", " {:08x}", 32),
        "Zephyr's dump": prefixed("E: #CD:{line}", "BEGIN#\n" + in_hex(zephyr, 32) + "END#"),
        "CrashCatcher": "CRASH ENCOUNTERED\n\n" + in_hex(catcher[:4], 4) + in_hex(catcher[4:], 16) + "\nEnd of dump\n",
        "bracketed": f"LR [R14] = {r['lr']:x}  subroutine call return address\n"
        + f"PC [R15] = {r['pc']:x}  program counter\n"
        + f"PSR = {r['xpsr']:x}\nR7 = {f.r7:x}\n" + f.dump(f.frame, "stack[1] @0x{:08x} =", " 0x{:x}", 4),
    }


def stack(firmware: str, log: str) -> list:
    result = subprocess.run(["clew", "bt", firmware, "--json", "--log", "-"],
                            input=log.encode(), stdout=subprocess.PIPE)
    if result.returncode != 0:
        return []
    thread, = json.loads(result.stdout)["threads"]
    return [*((frame["pc"], frame.get("sp")) for frame in thread["frames"]), thread["end"]["reason"]]


for path in sys.argv[2:]:
    original = Path(path).read_text()
    expected = stack(sys.argv[1], original)
    wrong = [name for name, text in styles(Fault(original)).items() if stack(sys.argv[1], text) != expected]
    print(f"{path}: {len(expected) - 1} frames; misread: {', '.join(wrong) or 'none'}")
