#!/usr/bin/env python3
"""Runs a program to main in lldb-dap, makes the given requests, and prints where each stops.

usage: dap_steps.py PLUGIN PROGRAM REQUEST...
"""

import os
import subprocess
import sys

from dap_client import Client


def main(plugin: str, program: str, *requests: str) -> int:
    lldb_dap = os.environ["CLEW_TEST_LLDB"] + "/lldb-dap"
    with subprocess.Popen([lldb_dap], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as adapter:
        client = Client(adapter)
        client.request("initialize", adapterID="lldb-dap", pathFormat="path")
        client.send("launch", program=os.path.abspath(program), initCommands=[f'plugin load "{plugin}"'])
        client.wait(event="initialized")
        client.request("setFunctionBreakpoints", breakpoints=[{"name": "main"}])
        client.request("configurationDone")
        thread = client.wait(event="stopped")["threadId"]
        client.request("stackTrace", threadId=thread)
        for request in requests:
            client.received.clear()
            client.request(request, threadId=thread)
            reason = client.wait(event="stopped")["reason"]
            frame = client.request("stackTrace", threadId=thread)["stackFrames"][0]
            print(f"{request}: {reason} {frame['name']}:{frame['line']}", flush=True)
        client.request("disconnect", terminateDebuggee=True)
        adapter.communicate()
    # That of LLDB 19 aborts as it exits, with or without Clew.
    return 0 if "older-lldb" in lldb_dap else adapter.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
