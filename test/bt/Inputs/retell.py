"""Tells the crash in a core again, as another producer lays it out.

usage: retell.py LAYOUT PROGRAM CORE

Each layout follows its producer's source: Linux's `traps.c` and `dumpstack.c`, U-Boot's `interrupts.c`, Android's
`tombstone_proto_to_text.cpp`, and Breakpad's `minidump_format.h`.
"""

import json
import struct
import subprocess
import sys
from pathlib import Path

layout, program, path = sys.argv[1:4]
core = Path(path).read_bytes()
word, order = 4 * core[4], "<>"[core[5] - 1]
code = order + "IQ"[word == 8]
machine, = struct.unpack_from(order + "H", core, 18)
report = json.loads(subprocess.run(["clew", "bt", program, path, "--json", "--registers", *sys.argv[4:]],
                                   stdout=subprocess.PIPE, check=True).stdout)
frames = report["threads"][0]["frames"]
r = {name: int(value, 16) for name, value in frames[0]["registers"].items()}
general = list(r.values())
pc, sp = int(frames[0]["pc"], 16), int(frames[0]["sp"], 16)


def memory(start: int, size: int) -> bytes:
    table, count = struct.unpack_from(code, core, 24 + word)[0], struct.unpack_from(order + "H", core, 32 + 3 * word)[0]
    for index in range(count):
        at = table + index * (8 + 6 * word)
        offset, address, _, length = struct.unpack_from(f"{order}4{code[1]}", core, at + word)
        if struct.unpack_from(order + "I", core, at)[0] == 1 and address <= start < address + length:
            return core[offset + start - address:offset + length][:size]
    return b""


stack = memory(sp, 2048)
words = [value for value, in struct.iter_unpack(code, stack)]


def x(value: int) -> str:
    return f"{value:0{2 * word}x}"


def named(index: int) -> str:
    return f"{frames[index]['function']}+{frames[index]['function_offset']}/0x40"


def rows(size: int, lead) -> list[str]:
    return [lead(word * at) + " ".join(map(x, words[at:at + size])) for at in range(0, len(words), size)]


def linux() -> list[str]:
    lines = ["Internal error: Oops: 5 [#1] SMP", "CPU: 0 PID: 1 Comm: init Not tainted 6.1.0 #1"]
    if machine == 40:
        lines += [f"PC is at {named(0)}", f"LR is at {named(1)}",
                  f"pc : [<{x(pc)}>]    lr : [<{x(r['lr'])}>]    psr: 60000013",
                  f"sp : {x(sp)}  ip : {x(r['r12'])}  fp : {x(r['r11'])}",
                  *("  ".join(f"r{n:<2}: {x(r[f'r{n}'])}" for n in group)
                    for group in ((10, 9, 8), (7, 6, 5, 4), (3, 2, 1, 0))),
                  "Register r0 information: NULL pointer", f"Stack: (0x{x(sp)} to 0x{x(sp + len(stack))})"]
        cells = [" " * 8] * (sp % 32 // 4) + list(map(x, words))
        lines += [f"{(sp - sp % 32 + 4 * at) & 0xffff:04x}: " + " ".join(cells[at:at + 8])
                  for at in range(0, len(cells), 8)]
    elif machine == 8:
        lines += [f"${n:2}   : " + " ".join(x(value) for value in general[n:n + 4]) for n in range(0, 32, 4)]
        lines += [f"epc   : {x(pc)} {named(0)}", f"ra    : {x(r['ra'])} {named(1)}",
                  *rows(32 // word, lambda at: "        " if at else "Stack : ")]
    elif machine == 183:
        lines += [f"pc : {named(0)}", f"lr : {named(1)}", f"sp : {x(sp)}",
                  *(" ".join(f"x{m:<2}: {x(r[f'x{m}'])}" for m in (n, n - 1, n - 2)) for n in range(29, 0, -3))]
    elif machine == 243:
        lines += [f"epc : {named(0)}", f" ra : {named(1)}", f"epc : {x(pc)} ra : {x(r['ra'])} sp : {x(sp)}",
                  f" t1 : {x(r['t1'])} t2 : {x(r['t2'])} s0 : {x(r['s0'])}",
                  f"status: {x(0x120)} badaddr: {x(0)} cause: {x(13)}"]
    else:
        e = "ER"[word == 8]
        lines += [f"{e}IP: 0010:{named(0)}", "Code: 0f 1f 44 00 00 48 8b 05 <8b> 00 01 f8 c3",
                  f"{e}SP: 0018:{x(sp)} EFLAGS: 00010246",
                  " ".join(f"{name.upper()}: {x(value)}" for name, value in r.items() if name[1:] != "sp"),
                  "Stack:", *rows(4, lambda at: " ")]
    lines += ["Call Trace:", f" {named(1)}", "RIP: 0033:0x7f0000001000", "RSP: 002b:00007ffc00000000 EFLAGS: 00000246",
              "---[ end trace 0000000000000000 ]---"]
    return [f"[   12.{345678 + n}] {line}" for n, line in enumerate(lines)]


def plain() -> list[str]:
    return [f"pc={x(pc)}", *(f"{name}={x(value)}" for name, value in r.items())]


def u_boot() -> list[str]:
    """It has moved itself up, and so has every address of code."""
    moved, low, high = 0x10000000, *(int(report["modules"][0][end], 16) for end in ("start", "end"))
    words[:] = [value + moved * (low <= value < high) for value in words]
    return ["data abort", f"pc : [<{x(pc + moved)}>]\t   lr : [<{x(r['lr'] + moved)}>]",
            f"reloc pc : [<{x(pc)}>]\t   lr : [<{x(r['lr'])}>]", f"sp : {x(sp)}  ip : {x(0)}\t fp : {x(r['r11'])}",
            f"r7 : {x(r['r7'])}  r6 : {x(r['r6'])}", "=> md", *rows(4, lambda at: f"{x(sp + at)}: ")]


def tombstone() -> list[str]:
    maps = [f"    {x(int(m['start'], 16))}-{x(int(m['end'], 16) - 1)} r-x  0  1000  /system/{Path(m['name']).name}"
            f" (BuildId: {m['build_id']})" for m in report["modules"] if m["state"] == "found"]
    return ["*** " * 16, "Cmdline: program --serve", "pid: 7, tid: 8, name: worker  >>> program <<<",
            f"signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x{x(0)}",
            *(f"    {name:<4}{x(value)}" for name, value in r.items()), f"    pc  {x(pc)}", "backtrace:",
            f"      #00 pc {x(int(frames[0]['offset'], 16))}  /system/program (crash+8)",
            "memory near sp ([stack]):", *rows(2, lambda at: f"    {x(sp + at)} "), "memory map:", *maps]


def minidump() -> bytes:
    def pack(form: str, *values) -> bytes:
        return struct.pack("<" + form, *values)

    if machine == 62:
        cpu, context = 9, bytes(0x78) + pack("17Q", *(r[f"r{name}"] for name in (
            "ax", "cx", "dx", "bx", "sp", "bp", "si", "di", *range(8, 16))), pc)
    elif machine == 3:
        cpu, context = 0, bytes(0x9c) + pack("11I", *(r[f"e{name}"] for name in (
            "di", "si", "bx", "dx", "cx", "ax", "bp")), pc, 0, 0, sp)
    elif machine == 40:
        cpu, context = 5, pack("18I", 0, *general, pc, 0)
    elif machine == 183:
        cpu, context = 12, pack("2I33Q", 0, 0, *general[:32], pc)
    elif machine == 8:
        cpu, context = 0x8004 if word == 8 else 1, pack("2I32Q48xQ", 0, 0, *general, pc)
    else:
        cpu, context = 0x8006, pack("2I32Q", 0, 0, pc, *general)
    # Its flags say which CPU it is for, and that it has the general registers. The rest is left blank.
    at, flags, size = {9: (0x30, 0x100007, 1232), 0: (0, 0x10007, 716), 5: (0, 0x40000002, 368),
                       12: (0, 0x400003, 912)}.get(cpu, (0, 0, 0))
    context = (context[:at] + pack("I", flags) + context[at + 4:]).ljust(size, b"\0")
    file = bytearray(32 + 5 * 12)

    def add(contents: bytes) -> bytes:
        file.extend(contents + bytes(-len(contents) % 8))
        return pack("2I", len(contents), len(file) - len(contents) - -len(contents) % 8)

    def module(m: dict) -> bytes:
        name = f"/system/{Path(m['name']).name}".encode("utf-16-le")
        start, end = int(m["start"], 16), int(m["end"], 16)
        return (pack("Q3I", start, end - start, 0, 0) + add(pack("I", len(name)) + name)[4:] + bytes(52)
                + add(b"LEpB" + bytes.fromhex(m["build_id"])) + bytes(24))

    registers, found = add(context), [m for m in report["modules"] if m["state"] == "found"]
    dumped = pack("Q", sp) + add(memory(sp, 1 << 15))
    streams = {3: pack("5IQ", 1, 8, 0, 0, 0, 0) + dumped + registers, 5: pack("I", 1) + dumped,
               4: pack("I", len(found)) + b"".join(map(module, found)),
               6: pack("4I2Q2I120x", 8, 0, 11, 1, 0, 0, 0, 0) + registers, 7: pack("H18xI32x", cpu, 0x8201)}
    directory = b"".join(pack("I", kind) + add(contents) for kind, contents in streams.items())
    file[:32 + len(directory)] = pack("4s3I16x", b"MDMP", 0xa793, len(streams), 32) + directory
    return bytes(file)


if layout == "minidump":
    sys.stdout.buffer.write(minidump())
else:
    print(*{"linux": linux, "u-boot": u_boot, "tombstone": tombstone,
            "offsets": lambda: plain() + rows(4, lambda at: f"sp+{at:#x}: "),
            "bare": lambda: plain() + ["Stack dump:"] + rows(4, lambda at: "")}[layout](), sep="\n")
