"""Sends GDB/MI commands one at a time, as a front end does, and prints the records that come back.

usage: mi_client.py SCRIPT COMMAND...
"""

import subprocess
import sys

with subprocess.Popen(["gdb-multiarch", "-nx", "-q", "--interpreter=mi", "-ix", sys.argv[1]], text=True,
                      stdin=subprocess.PIPE, stdout=subprocess.PIPE) as gdb:
    for command in [*sys.argv[2:], "-gdb-exit"]:
        print(command, file=gdb.stdin, flush=True)
        for line in gdb.stdout:
            if not line.startswith("(gdb)"):
                print(line, end="")
            if line.startswith(("^done", "^error", "^exit", "*stopped")):
                break
