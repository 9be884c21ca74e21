"""Runs a command beside a loopback TCP server, whose port replaces `{port}` in the command.

usage: serve.py BEHAVIOUR COMMAND...
"""

import contextlib
import os
import select
import socket
import subprocess
import sys
import threading


def forward(client, last_request=None):
    """Stands for the stub on $STUB_SOCKET, and hangs up on seeing `last_request`."""
    with socket.socket(socket.AF_UNIX) as stub:
        stub.connect(os.environ["STUB_SOCKET"])
        while True:
            source = select.select([client, stub], [], [])[0][0]
            data = source.recv(65536)
            if not data or (last_request and last_request in data):
                return
            (stub if source is client else client).sendall(data)


def repeat(client, data):
    while True:
        client.sendall(data)


BEHAVIOURS = {
    "forward": forward,
    "vanish": lambda client: forward(client, last_request=b"$vCont;s"),
    "hang-up": lambda client: None,
    "babble": lambda client: repeat(client, b"this is some other protocol\n"),
    "corrupt": lambda client: repeat(client, b"$OK#00"),
}


def serve(listener, behaviour):
    with contextlib.suppress(ConnectionError), listener.accept()[0] as client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        behaviour(client)


if __name__ == "__main__":
    server = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=serve, args=(server, BEHAVIOURS[sys.argv[1]]), daemon=True).start()
    sys.exit(subprocess.call([word.replace("{port}", str(server.getsockname()[1])) for word in sys.argv[2:]]))
