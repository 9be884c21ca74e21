"""Runs a Windows program under Wine, in a network namespace of its own.

usage: wine.py TARGET PROGRAM [ARGUMENT...] [-- COMMAND...]

With COMMAND, the program waits under winedbg's GDB stub at localhost:7000, and the exit status is COMMAND's.
winedbg listens on every interface, so the namespace has none but the loopback.
"""

import contextlib
import fcntl
import os
import select
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

DEBUGGER_PORT, PORT = 7000, 7001
LONG_PACKET = 40
BUILD = Path(os.environ["CLEW_BUILD_DIR"]).resolve()
LOADERS = {"i386": (BUILD / "wine32/usr/lib/wine/wine", "wineserver32", "win32"),
           "x86_64": (Path("/usr/lib/wine/wine64"), "wineserver64", "win64")}


def is_listening() -> bool:
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines())
    return any(row[1].endswith(f":{PORT:04X}") and row[3] == "0A" for row in rows)


def relay(listener: socket.socket) -> None:
    """winedbg sits on a long packet until more bytes come, so this prods it with acknowledgements."""
    with listener.accept()[0] as debugger, socket.create_connection(("127.0.0.1", PORT)) as stub:
        for end in debugger, stub:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        patience = None
        with contextlib.suppress(ConnectionError):
            while True:
                ready = select.select([debugger, stub], [], [], patience)[0]
                data = ready[0].recv(65536) if ready else b"+"
                if not data:
                    return
                (debugger if ready[:1] == [stub] else stub).sendall(data)
                if ready:
                    patience = 0.05 if ready[0] is debugger and len(data) > LONG_PACKET else None


def run(target: str, program: list[str], command: list[str]) -> int:
    loader, server, architecture = LOADERS[target]
    if not loader.exists():
        raise SystemExit(f"{loader} is missing; ./dev test sets it up")
    prefix = BUILD / "wine" / target
    prefix.mkdir(parents=True, exist_ok=True)
    environment = {**os.environ, "WINEPREFIX": str(prefix), "WINEARCH": architecture, "WINEDEBUG": "-all",
                   "WINESERVER": str(loader.with_name(server)),
                   "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe="}

    def stop_server():
        for option in "-k", "-w":
            subprocess.run([environment["WINESERVER"], option], env=environment)

    # A prefix has one server, which makes its programs' sockets in its own namespace.
    with open(prefix.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        quiet = {"env": environment, "stdin": subprocess.DEVNULL}
        try:
            if not (prefix / "ready").exists():
                subprocess.run([loader, "wineboot"], check=True, timeout=300, **quiet)
                stop_server()
                (prefix / "ready").touch()
            if not command:
                return subprocess.run([loader, *program], timeout=120, **quiet).returncode
            stub = subprocess.Popen([loader, "winedbg", "--gdb", "--no-start", "--port", str(PORT), *program],
                                    stdout=sys.stderr, **quiet)
            deadline = time.monotonic() + 120
            while not is_listening():
                if stub.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(f"winedbg could not start {program[0]}")
                time.sleep(0.02)
            listener = socket.create_server(("127.0.0.1", DEBUGGER_PORT))
            threading.Thread(target=relay, args=[listener], daemon=True).start()
            return subprocess.run(command).returncode
        finally:
            stop_server()


def main(arguments: list[str]) -> int:
    if arguments[0] != "--inside":
        as_user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
        os.execvp("unshare", ["unshare", "--net", *as_user, sys.executable, __file__, "--inside", *arguments])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    split = arguments.index("--") if "--" in arguments else len(arguments)
    return run(arguments[1], arguments[2:split], arguments[split + 1:])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
