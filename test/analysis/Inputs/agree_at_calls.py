"""Reads `clew verify --json` and fails unless the rule agrees at every call in the unstripped twin."""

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


def places(rule):
    return dict(re.findall(r"(\w+)=(\S+)", rule))


def is_fault(index, difference):
    ours, theirs = places(difference["recovered"]), places(difference["compiler"])
    if difference["kind"] == "registers_differ":
        # On MIPS64, clang describes each saved floating-point register as a pair.
        extra = {name for name, _ in ours.items() ^ theirs.items()}
        if "mips64" in sys.argv[1] and extra <= {f"f{n + 1}" for n in range(32) if f"f{n}" in ours} - ours.keys():
            return False
        # MIPS compilers describe a save in a delay slot as done before the call.
        if re.match(r"(jalr?|bal)\s", lines[index][1]) and re.match(r"s[wd](c1)?\s", lines[index + 1][1]):
            return not ours.items() <= theirs.items()
        # A landing pad borrows its frame, and may get the saves of another path too. docs/limits.md has this.
        explained = subprocess.getoutput(f"clew explain --ignore-cfi {sys.argv[3]} {lines[index][0]}")
        return not (theirs.items() <= ours.items() and "the frame that the code before it keeps" in explained)
    # A function that never returns may lose its link register, while its table says that it is still there.
    return not (theirs.get("ra") in ("lr", "ra") and "overwritten" in difference["recovered"])


wrong = [(lines[index], difference)
         for difference in report["differences"]
         for first in [bisect.bisect_left(addresses, int(difference["address"], 16))]
         for index in range(first, min(first + difference["instructions"], len(lines)))
         if is_call(lines[index][1]) and is_fault(index, difference)]
for line, difference in wrong:
    print(*line, difference)
if report["agree"] < 300:
    sys.exit(f"only {report['agree']} instructions agree")
sys.exit(bool(wrong))
