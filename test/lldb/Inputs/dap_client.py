#!/usr/bin/env python3
"""Launches a program in lldb-dap, and prints the stack at its first stop as an editor would get it.

usage: dap_client.py PLUGIN FUNCTION_TO_BREAK_IN PROGRAM [ARGUMENT...]

With KEY=VALUE in place of the function, it attaches by that setting instead.
"""

import itertools
import json
import os
import subprocess
import sys


class Client:
    def __init__(self, adapter: subprocess.Popen):
        self.adapter = adapter
        self.numbers = itertools.count(1)
        self.received = []

    def send(self, command: str, **arguments) -> int:
        number = next(self.numbers)
        body = json.dumps({"seq": number, "type": "request", "command": command, "arguments": arguments}).encode()
        self.adapter.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.adapter.stdin.flush()
        return number

    def wait(self, **fields) -> dict:
        for index in itertools.count():
            if index == len(self.received):
                length = int(self.adapter.stdout.readline().split(b":")[1])
                self.adapter.stdout.readline()
                self.received.append(json.loads(self.adapter.stdout.read(length)))
            if fields.items() <= self.received[index].items():
                return self.received[index].get("body", {})

    def request(self, command: str, **arguments) -> dict:
        number = self.send(command, **arguments)
        body = self.wait(request_seq=number)
        if any(reply.get("request_seq") == number and not reply["success"] for reply in self.received):
            raise SystemExit(f"{command} failed: {body}")
        return body


def main(plugin: str, function: str, program: str, *arguments: str) -> int:
    lldb_dap = os.environ["CLEW_TEST_LLDB"] + "/lldb-dap"
    with subprocess.Popen([lldb_dap], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as adapter:
        client = Client(adapter)
        client.request("initialize", adapterID="lldb-dap", pathFormat="path")
        common = {"program": program, "initCommands": [f'plugin load "{plugin}"']}
        key, _, value = function.partition("=")
        if value:
            client.send("attach", stopOnEntry=True, **common, **{key: int(value) if value.isdigit() else value})
        else:
            client.send("launch", args=arguments, **common)
        client.wait(event="initialized")
        if not value:
            client.request("setFunctionBreakpoints", breakpoints=[{"name": function}])
        client.request("configurationDone")
        thread = client.wait(event="stopped")["threadId"]
        for index, frame in enumerate(client.request("stackTrace", threadId=thread)["stackFrames"]):
            print(f"frame #{index}: {frame['name']}")
        client.request("disconnect", terminateDebuggee=True)
        adapter.communicate()
    # That of LLDB 19 aborts as it exits, with or without Clew.
    return 0 if "older-lldb" in lldb_dap else adapter.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
