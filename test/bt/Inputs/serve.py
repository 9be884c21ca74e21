"""Runs a command while a folder is served, on loopback, as its debuginfod server.

usage: serve.py FOLDER COMMAND...
"""

import functools
import http.server
import os
import subprocess
import sys
import threading

handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=sys.argv[1])
server = http.server.HTTPServer(("127.0.0.1", 0), handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
environment = {**os.environ, "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1"}
sys.exit(subprocess.run(sys.argv[2:], env=environment).returncode)
