"""Attaches lldb-dap with commands, and prints the stack as an editor would get it.

usage: dap_attach.py PLUGIN COMMAND...
"""

import os
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "lldb/Inputs"))
from dap_client import Client  # noqa: E402

plugin, *commands = sys.argv[1:]
with subprocess.Popen([os.environ["CLEW_TEST_LLDB"] + "/lldb-dap"], stdin=subprocess.PIPE,
                      stdout=subprocess.PIPE) as adapter:
    client = Client(adapter)
    client.request("initialize", adapterID="lldb-dap", pathFormat="path")
    client.send("attach", initCommands=[f'plugin load "{plugin}"'], attachCommands=commands, stopOnEntry=True)
    client.wait(event="initialized")
    client.request("configurationDone")
    thread = client.wait(event="stopped")["threadId"]
    print(*(frame["name"] for frame in client.request("stackTrace", threadId=thread)["stackFrames"]))
    client.request("disconnect")
