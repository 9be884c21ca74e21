"""Stands before QEMU's stub, and adds registers to it as the server of a debug probe has them.

Each has a fixed value, or if that is None, the value of `sp`.
"""

import re
import socket
import threading
from pathlib import Path

FIRST_NUMBER = 1000
STACK_POINTER = 13


def _framed(payload: bytes) -> bytes:
    return b"$%s#%02x" % (payload, sum(payload) % 256)


def _serve(listener: socket.socket, stub_path: Path, feature: str, registers: dict[str, int | None]) -> None:
    debugger, _ = listener.accept()
    stub = socket.socket(socket.AF_UNIX)
    stub.connect(str(stub_path))
    numbered = list(enumerate(registers.items(), FIRST_NUMBER))
    listed = "".join(f'<reg name="{name}" bitsize="32" regnum="{number}" type="data_ptr"/>'
                     for number, (name, _) in numbered)
    own_answers = {b"p%x" % number: value.to_bytes(4, "little").hex().encode()
                   for number, (_, value) in numbered if value is not None}
    own_answers[b"qXfer:features:read:probe.xml"] = f'l<feature name="{feature}">{listed}</feature>'.encode()
    own_questions = tuple(b"p%x" % number for number, _ in numbered)
    due = []

    def request(payload: bytes) -> bytes:
        due.extend(answer for question, answer in own_answers.items() if payload.startswith(question))
        # Asking for sp also brings a reply to put an answer in the place of.
        return b"p%x" % STACK_POINTER if due or payload.startswith(own_questions) else payload

    def reply(payload: bytes) -> bytes:
        return due.pop() if due else payload.replace(b"</target>", b'<xi:include href="probe.xml"/></target>')

    def relay(source: socket.socket, sink: socket.socket, edit) -> None:
        pending = b""
        while data := source.recv(65536):
            pending += data
            while packet := re.match(rb"\$([^#]*)#..|[^$]", pending, re.DOTALL):
                sink.sendall(packet[0] if packet[1] is None else _framed(edit(packet[1])))
                pending = pending[packet.end():]

    threading.Thread(target=relay, args=(stub, debugger, reply), daemon=True).start()
    relay(debugger, stub, request)


def start(stub_path: Path, feature: str, registers: dict[str, int | None]) -> Path:
    """Returns the socket for the debugger."""
    path = stub_path.with_name("probe")
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    listener.listen()
    threading.Thread(target=_serve, args=(listener, stub_path, feature, registers), daemon=True).start()
    return path
