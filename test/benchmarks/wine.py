"""Runs `clew verify` on Wine's i386 DLLs, which GCC built with CFI."""

import argparse
import collections
import json
import subprocess

from build_tree import BuildTree

VERDICTS = {"agree": "Agree", "registers_differ": "A register differs", "frame_differs": "The frame differs",
            "unknown": "Unknown"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench wine", description=__doc__)
    parser.add_argument("names", nargs="*", default=["*"], help="DLLs, without the suffix (default: all)")
    parser.add_argument("--floor", type=float, default=0, help="fail unless this percentage agrees")
    options, build = parser.parse_args(), BuildTree()
    folder = build.folder / "wine32/usr/lib/i386-linux-gnu/wine/i386-windows"
    total, shares = collections.Counter(), {}
    for dll in sorted(path for name in options.names for path in folder.glob(f"{name}.dll")):
        done = subprocess.run([build.clew, "verify", dll, "--json"], capture_output=True, text=True)
        if "it has no CFI" in done.stderr:
            continue
        done.check_returncode()
        result = json.loads(done.stdout)
        total.update({key: result[key] for key in ("instructions", *VERDICTS)})
        shares[dll.name] = 100 * result["agree"] / result["instructions"], result["instructions"]
    print("| DLLs | Instructions |", " | ".join(VERDICTS.values()), "|\n|--:|--:|--:|--:|--:|--:|")
    print(f"| {len(shares)} | {total['instructions']:,} |",
          " | ".join(f"{100 * total[key] / total['instructions']:.3f}%" for key in VERDICTS), "|\n")
    below = sorted((share, size, name) for name, (share, size) in shares.items() if share < 99.5)
    print(f"{len(below)} are below 99.5%:",
          ", ".join(f"{name} {share:.2f}% of {size:,}" for share, size, name in below))
    if 100 * total["agree"] < options.floor * total["instructions"]:
        raise SystemExit(f"fewer than {options.floor}% agree")


if __name__ == "__main__":
    main()
