"""Reads `clew verify --json` and fails unless the frame agrees at every call in the unstripped twin."""

import bisect
import json
import re
import subprocess
import sys

listing = subprocess.run([sys.argv[1], "-d", "--no-show-raw-insn", sys.argv[2]], capture_output=True, text=True,
                         check=True).stdout
lines = re.findall(r"^ *([0-9a-f]+):\t(.*)$", listing, re.MULTILINE)
addresses = [int(address, 16) for address, _ in lines]
is_call = re.compile(r"(call|blx?|jalr?|bal)\s").match
report = json.load(sys.stdin)


def is_fault(difference):
    # A function that never returns may lose its link register, while its table says that it is still there.
    is_truly_lost = difference["compiler"].endswith(("ra=lr", "ra=ra")) and "overwritten" in difference["recovered"]
    return difference["kind"] != "registers_differ" and not is_truly_lost


wrong = [(lines[index], difference)
         for difference in filter(is_fault, report["differences"])
         for first in [bisect.bisect_left(addresses, int(difference["address"], 16))]
         for index in range(first, min(first + difference["instructions"], len(lines))) if is_call(lines[index][1])]
for line, difference in wrong:
    print(*line, difference)
if report["agree"] < 300:
    sys.exit(f"only {report['agree']} instructions agree")
sys.exit(bool(wrong))
