"""Writes the core of a riscv64 program in Linux's layout, which QEMU does for every other CPU."""

import re
import socket
import struct
import subprocess
from pathlib import Path

import qemu
from targets import Target

GUEST_END = 0x5000000000  # the guest's memory lies below this, at its own addresses


def note(kind: int, contents: bytes) -> bytes:
    return struct.pack("<3I8s", 5, len(contents), kind, b"CORE") + contents + bytes(-len(contents) % 4)


def snapshot(ask, stop: bytes, pid: int, layout: Path, argv: list[str]) -> bytes:
    threads, reply = [ask(b"qC")[2:]], ask(b"qfThreadInfo")
    while reply != b"l":
        threads += [thread for thread in reply[1:].split(b",") if int(thread, 16) != int(threads[0], 16)]
        reply = ask(b"qsThreadInfo")
    number, notes = {10: 7}.get(int(stop[1:3], 16), int(stop[1:3], 16)), b""
    for thread in threads:
        ask(b"Hg" + thread)
        registers = bytes.fromhex(ask(b"g").decode())
        status = struct.pack("<3ih18xI76x", number, 0, 0, number, int(thread, 16))
        notes += note(1, status + registers[256:264] + registers[8:256] + bytes(8))
        number = 0
    notes += note(3, struct.pack("<40x16s80s", Path(argv[0]).name.encode(), " ".join(argv).encode()))
    notes += note(6, re.sub(rb"(?s)\}(.)", lambda m: bytes([m[1][0] ^ 32]), ask(b"qXfer:auxv:read::0,400")[1:]))

    # QEMU runs no guest page itself, so only its log says which are executable.
    code = {int(start, 16) for start in re.findall(r"(?m)^(\w+)-\w+ \w+ r.x", layout.read_text())}
    ranges = [(int(start, 16), int(end, 16), rights) for start, end, rights in
              re.findall(r"(?m)^(\w+)-(\w+) (r.)", Path(f"/proc/{pid}/maps").read_text()) if int(end, 16) < GUEST_END]
    at = 64 + 56 * (len(ranges) + 1)
    headers, contents = struct.pack("<2I6Q", 4, 0, at, 0, 0, len(notes), 0, 0), [notes]
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end, rights in ranges:
            at += len(contents[-1])
            memory.seek(start)
            contents.append(memory.read(end - start))
            flags = 4 | 2 * ("w" in rights) | any(start <= page < end for page in code)
            headers += struct.pack("<2I6Q", 1, flags, at, start, 0, len(contents[-1]), end - start, 1)
    header = struct.pack("<16s2HI3QI6H", b"\x7fELF\2\1\1", 4, 243, 1, 0, 64, 0, 5, 64, 56, len(ranges) + 1, 0, 0, 0)
    return b"".join([header, headers, *contents])


def dump(target: Target, argv: list[str], core: Path) -> None:
    layout, started = core.with_suffix(".pages"), []

    def launch(path: Path) -> subprocess.Popen[bytes]:
        flags = ["-g", str(path), "-d", "page", "-D", str(layout)]
        started.append(qemu.start(target, argv, flags, stderr=subprocess.DEVNULL))
        return started[0]

    with qemu.listening(launch, "QEMU did not start") as path, socket.socket(socket.AF_UNIX) as stub:
        stub.connect(str(path))

        def ask(packet: bytes) -> bytes:
            stub.sendall(b"$%s#%02x" % (packet, sum(packet) % 256))
            reply = b""
            while not (whole := re.search(rb"(?s)\$(.*)#..", reply)):
                if not (more := stub.recv(1 << 16)):
                    return b"X"
                reply += more
            if whole[1][:1] not in b"XW":
                stub.sendall(b"+")
            return whole[1]

        # The last signal is the one that no handler caught.
        stop = ask(b"c")
        while stop.startswith(b"T"):
            core.write_bytes(snapshot(ask, stop, started[0].pid, layout, argv))
            stop = ask(b"C" + stop[1:3])
