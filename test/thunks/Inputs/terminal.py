#!/usr/bin/env python3
"""Types at LLDB on a pseudo-terminal for interrupt.test, and prints all that appears."""

import os
import pty
import select
import sys

# What to type, and what to wait for before typing more.
DIALOGUE = [("b main.c:4\n", "Breakpoint 1:"), ("run\n", "breakpoint 1.1"), ("step\n", "resolving"),
            ("\x03", "stop reason"), ("bt\n", "main.c:4"), ("thread plan discard 1\nexpr waits = 0\n", "$0"),
            ("b main.c:5\n", "main.c:5:"), ("continue\n", "stop reason"), ("step\n", "`quick"), ("kill\n", "exited")]

plugin, program = sys.argv[1:]
child, terminal = pty.fork()
if child == 0:
    os.execlpe("lldb", "lldb", "--no-lldbinit", "--no-use-colors", "--script-language", "none", "-O",
               f'plugin load "{plugin}"', "-O", "settings set show-statusline false", program,
               {**os.environ, "TERM": "dumb"})
for keys, wanted in [("", "Current executable set"), *DIALOGUE]:
    os.write(terminal, keys.encode())
    seen = ""
    # LLDB drops what is typed while it is still reporting a stop, so wait until it falls quiet too.
    while wanted not in seen or select.select([terminal], [], [], 1)[0]:
        text = os.read(terminal, 4096).decode(errors="replace")
        print(text, end="", flush=True)
        seen += text
os.write(terminal, b"quit\n")
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
