"""Stands before QEMU's stub, and adds `msp` and `psp` to it as the server of a debug probe has them."""

import re
import socket
import threading
from pathlib import Path

MSP, PSP = 200, 201
STACK_POINTER = 13


def _framed(payload: bytes) -> bytes:
    return b"$%s#%02x" % (payload, sum(payload) % 256)


def _serve(listener: socket.socket, stub_path: Path, feature: str, psp: int) -> None:
    debugger, _ = listener.accept()
    stub = socket.socket(socket.AF_UNIX)
    stub.connect(str(stub_path))
    description = (f'l<feature name="{feature}"><reg name="msp" bitsize="32" regnum="{MSP}" type="data_ptr"/>'
                   f'<reg name="psp" bitsize="32" regnum="{PSP}" type="data_ptr"/></feature>').encode()
    own_answers = {b"qXfer:features:read:probe.xml": description,
                   b"p%x" % PSP: psp.to_bytes(4, "little").hex().encode()}
    due = []

    def request(payload: bytes) -> bytes:
        due.extend(answer for question, answer in own_answers.items() if payload.startswith(question))
        # In a handler, sp is msp. Asking for it also brings a reply to put an answer in the place of.
        return b"p%x" % STACK_POINTER if due or payload.startswith(b"p%x" % MSP) else payload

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


def start(stub_path: Path, feature: str, psp: int) -> Path:
    """Returns the socket for the debugger."""
    path = stub_path.with_name("probe")
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    listener.listen()
    threading.Thread(target=_serve, args=(listener, stub_path, feature, psp), daemon=True).start()
    return path
