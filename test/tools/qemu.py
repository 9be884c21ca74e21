#!/usr/bin/env python3
"""Runs a command while a program waits for a debugger under QEMU.

usage: qemu.py TARGET PROGRAM [ARGUMENT...] -- COMMAND...

`{socket}` in COMMAND, and $STUB_SOCKET, name the stub's unix socket. The exit status is COMMAND's.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from targets import TARGETS, Target


def start(target: Target, argv: list[str], qemu_flags: list[str], **popen_options) -> subprocess.Popen[bytes]:
    """Starts a program so that every run of it executes the same instructions."""
    emulator = [shutil.which(target.qemu) or target.qemu, "-seed", "1", *target.qemu_flags, *qemu_flags]
    return subprocess.Popen([*emulator, *argv], env={}, stdin=subprocess.DEVNULL, **popen_options)


def _is_listening(socket: Path) -> bool:
    # The file appears before QEMU listens, and a trial connection would use up its only one.
    accepting = "00010000"
    rows = (line.split() for line in Path("/proc/net/unix").read_text(errors="replace").splitlines())
    return any(row[-1] == str(socket) and row[3] == accepting for row in rows)


@contextlib.contextmanager
def listening(launch: Callable[[Path], subprocess.Popen[bytes]], failure: str) -> Iterator[Path]:
    """Yields the socket that `launch` was given, once the QEMU that it started listens there."""
    # A socket's path is limited to 108 bytes, which a build folder or $TMPDIR can exceed.
    with tempfile.TemporaryDirectory(prefix="clew-", dir="/tmp") as folder:
        socket = Path(folder) / "stub"
        qemu = launch(socket)
        try:
            while not _is_listening(socket):
                if qemu.poll() is not None:
                    raise SystemExit(failure)
                time.sleep(0.005)
            yield socket
        finally:
            qemu.kill()
            qemu.wait()


def waiting_stub(target: Target, argv: list[str], **popen_options) -> contextlib.AbstractContextManager[Path]:
    """Yields the socket on which the program waits at its first instruction."""
    return listening(lambda socket: start(target, argv, ["-g", str(socket)], **popen_options),
                     f"{target.qemu} could not start {argv[0]}")


def main(arguments: list[str]) -> int:
    if "--" not in arguments[2:-1] or arguments[0] not in TARGETS:
        raise SystemExit(__doc__)
    split = arguments.index("--")
    with waiting_stub(TARGETS[arguments[0]], arguments[1:split]) as socket:
        command = [word.replace("{socket}", str(socket)) for word in arguments[split + 1:]]
        return subprocess.run(command, env={**os.environ, "STUB_SOCKET": str(socket)}).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
