"""Copies LLDB's output, with each frame's address replaced by its function in an unstripped program.

usage: name_frames.py TRIPLE PROGRAM
"""

import re
import subprocess
import sys

triple, program = sys.argv[1:]


def name(frame: re.Match[str]) -> str:
    found = subprocess.check_output([f"{triple}-addr2line", "--functions", "--exe", program, frame[2]], text=True)
    return frame[1] + found.split()[0]


sys.stdout.write(re.sub(r"(frame #\d+: )(0x[0-9a-f]+)", name, sys.stdin.read()))
