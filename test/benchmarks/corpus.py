"""Runs `clew verify` over Debian's own binaries, and adds up how well they agree with their compilers' CFI."""

import argparse
import collections
import hashlib
import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from build_tree import BuildTree
from debian import Archive

# Debian's C code has CFI throughout on x86 and AArch64. On MIPS only C++ and Rust have, and on ARM only debug files.
C = ["bash", "libc6", "libgmp10", "libsqlite3-0", "libssl3", "util-linux"]
CXX = ["libstdc++6", "libapt-pkg6.0", "apt"]
CLANG = ["libc++1-14", "libc++abi1-14"]
RUST = ["ripgrep"]
PACKAGES = {
    "amd64": C + CXX + CLANG + RUST,
    "i386": C + CXX + CLANG + RUST,
    "arm64": C + CXX + CLANG + RUST,
    "mipsel": CXX + CLANG + RUST,
    "mips64el": CXX + CLANG + RUST,
    "armhf": ["libc6"],
    "armel": ["libc6"],
}
# The same packages in Debian 13, which has dropped MIPS.
IN_DEBIAN_13 = {"libssl3": "libssl3t64", "libapt-pkg6.0": "libapt-pkg7.0", "libc++1-14": "libc++1-19",
                "libc++abi1-14": "libc++abi1-19"}
# The random sample: this many packages for each CPU, of those that need the library and are no larger.
SAMPLE_SIZE = 100
SAMPLED_USERS_OF = {"amd64": "libc6", "i386": "libc6", "arm64": "libc6",
                    "mipsel": "libstdc++6", "mips64el": "libstdc++6"}
MAX_SAMPLED_BYTES = 2 << 20
# Hundreds of glibc's character set modules are one program over again.
SKIPPED_FOLDER = "gconv"
# A file with less has CFI only for its start-up code.
MIN_INSTRUCTIONS = 200


def sample(archive: Archive, seed: int) -> list[str]:
    """A hash orders the names, so that an update of the archive changes little of the sample."""
    library = SAMPLED_USERS_OF.get(archive.architecture)
    if not library:
        return []
    names = {package["Package"] for package in archive.index()
             if library in package.get("Depends", "").replace(",", " ").split()
             and package["Architecture"] == archive.architecture and int(package["Size"]) <= MAX_SAMPLED_BYTES}
    order = {name: hashlib.sha256(f"{seed}/{archive.architecture}/{name}".encode()).digest() for name in names}
    return sorted(names, key=order.get)[:SAMPLE_SIZE]


def packages_of(options: argparse.Namespace, architecture: str, store: Path) -> tuple[Archive, list[str]]:
    if options.debian_13:
        names = [] if "mips" in architecture else [IN_DEBIAN_13.get(name, name) for name in PACKAGES[architecture]]
        return Archive(architecture, store, "trixie"), names
    archive = Archive(architecture, store)
    return archive, PACKAGES[architecture] if options.sample is None else sample(archive, options.sample)


def binaries(root: Path) -> Iterator[Path]:
    for path in sorted(root.rglob("*")):
        if path.is_file() and not path.is_symlink() and SKIPPED_FOLDER not in path.parts:
            with path.open("rb") as file:
                if file.read(4) == b"\x7fELF":
                    yield path


def with_debug_frame(binary: Path, debug_root: Path, work: Path) -> Path:
    """A copy of the binary with the `.debug_frame` of its separate debug file, and none of that file's symbols."""
    notes = subprocess.run(["llvm-readelf", "--notes", binary], capture_output=True, text=True, check=True).stdout
    build_id = notes.split("Build ID: ")[1].split()[0]
    debug = debug_root / f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
    for arguments in (["--decompress-debug-sections", debug, work / "debug"],
                      [f"--dump-section=.debug_frame={work}/frames", work / "debug"],
                      [f"--add-section=.debug_frame={work}/frames", binary, work / "binary"]):
        if subprocess.run(["llvm-objcopy", *arguments], capture_output=True).returncode:
            return binary
    return work / "binary"


def row(label: str, totals: collections.Counter) -> str:
    def share(*keys: str) -> str:
        return f"{100 * sum(totals[key] for key in keys) / totals['instructions']:.3f}%"

    return (f"| {label} | {totals['files']} | {totals['instructions']:,} | {share('agree', 'registers_differ')} "
            f"| {share('frame_differs')} | {share('stale_cfi')} | {share('unknown')} "
            f"| {share('registers_differ')} |")


def verify(binary: Path, build: BuildTree) -> dict[str, int] | None:
    done = subprocess.run([build.clew, "verify", "--json", binary], capture_output=True, text=True)
    if any(refusal in done.stderr for refusal in ("it has no CFI", "an object file", "it holds no code")):
        return None
    if done.returncode:
        raise SystemExit(f"{binary}: status {done.returncode}\n{done.stderr}")
    report = json.loads(done.stdout)
    del report["differences"]
    return report if report["instructions"] >= MIN_INSTRUCTIONS else None


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench corpus", description=__doc__)
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--debian-13", action="store_true", help="the same packages, from newer compilers")
    instead.add_argument("--sample", type=int, metavar="SEED", help="packages drawn at random instead")
    parser.add_argument("--architecture", nargs="+", choices=PACKAGES, default=list(PACKAGES))
    parser.add_argument("--show", type=int, default=0, metavar="N", help="name the N files with the most misses")
    options, build = parser.parse_args(), BuildTree()
    os.environ["PATH"] = build.search_path
    store = build.folder / "benchmarks"
    overall, misses = collections.Counter(), collections.Counter()

    print("| CPU | Files | Instructions | CFA and return address agree | Differ | Of which stale CFI | Unknown "
          "| A saved register differs |\n|---|--:|--:|--:|--:|--:|--:|--:|")
    for architecture in options.architecture:
        totals = collections.Counter()
        archive, packages = packages_of(options, architecture, store)
        for package in packages:
            for binary in binaries(archive.unpack(package)):
                subject = binary
                if architecture in ("armhf", "armel"):
                    subject = with_debug_frame(binary, archive.unpack(f"{package}-dbg"), store)
                if report := verify(subject, build):
                    totals.update(report, files=1)
                    misses[binary] = report["frame_differs"] + report["unknown"]
        if totals:
            print(row(architecture, totals), flush=True)
        overall += totals
    print(row("All", overall))
    for binary, count in misses.most_common(options.show):
        print(count, binary)


if __name__ == "__main__":
    main()
