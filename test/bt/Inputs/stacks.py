"""Prints `clew bt --json`, read from standard input, as one line for each thread.

usage: stacks.py FIELD[,FIELD...]

A line has those fields of each frame, with `?` for one that is absent, and then why the stack ends.
"""

import json
import sys

for thread in json.load(sys.stdin)["threads"]:
    frames = (":".join(str(frame.get(field, "?")) for field in sys.argv[1].split(",")) for frame in thread["frames"])
    print(*frames, f"({thread['end']['reason']})")
