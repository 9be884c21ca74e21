"""Runs `clew verify` over Debian's own binaries, and adds up how well they agree with their compilers' CFI."""

import argparse
import collections
import functools
import hashlib
import json
import os
import subprocess
from collections.abc import Callable, Iterator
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
    "riscv64": C + CXX + CLANG + RUST,
}
# The same packages in Debian 13, which has dropped MIPS and gained RISC-V.
IN_DEBIAN_13 = {"libssl3": "libssl3t64", "libapt-pkg6.0": "libapt-pkg7.0", "libc++1-14": "libc++1-19",
                "libc++abi1-14": "libc++abi1-19"}
# The random sample: this many packages for each CPU, of those that need the library and are no larger.
SAMPLE_SIZE = 100
DEFAULT_SEED = 1
SAMPLED_USERS_OF = {"amd64": "libc6", "i386": "libc6", "arm64": "libc6",
                    "mipsel": "libstdc++6", "mips64el": "libstdc++6"}
MAX_SAMPLED_BYTES = 2 << 20
# Hundreds of glibc's character set modules are one program over again.
SKIPPED_FOLDER = "gconv"
# A file with less has CFI only for its start-up code.
MIN_INSTRUCTIONS = 200
# The last is for bytecode in an ELF file, such as Guile's.
NOTHING_TO_COMPARE = ("it has no CFI", "an object file", "it holds no code", "unsupported CPU or ABI: None")

# Names the packages of one architecture, which are kept in the given folder.
Selection = Callable[[str, Path], tuple[Archive, list[str]]]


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


def chosen(architecture: str, store: Path) -> tuple[Archive, list[str]]:
    return Archive(architecture, store), PACKAGES[architecture]


def chosen_from_debian_13(architecture: str, store: Path) -> tuple[Archive, list[str]]:
    names = [] if "mips" in architecture else [IN_DEBIAN_13.get(name, name) for name in PACKAGES[architecture]]
    return Archive(architecture, store, "trixie"), names


def drawn(seed: int, architecture: str, store: Path) -> tuple[Archive, list[str]]:
    archive = Archive(architecture, store)
    return archive, sample(archive, seed)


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


def row(label: str, reports: dict[Path, collections.Counter]) -> str:
    totals = sum(reports.values(), collections.Counter())

    def share(*keys: str) -> str:
        return f"{100 * sum(totals[key] for key in keys) / totals['instructions']:.3f}%"

    return (f"| {label} | {totals['files']} | {totals['instructions']:,} | {share('agree', 'registers_differ')} "
            f"| {share('frame_differs')} | {share('stale_cfi')} | {share('unknown')} "
            f"| {share('registers_differ')} |")


def verify(binary: Path, build: BuildTree) -> dict[str, int] | None:
    done = subprocess.run([build.clew, "verify", "--json", binary], capture_output=True, text=True)
    if any(refusal in done.stderr for refusal in NOTHING_TO_COMPARE):
        return None
    if done.returncode:
        raise SystemExit(f"{binary}: status {done.returncode}\n{done.stderr}")
    report = json.loads(done.stdout)
    del report["differences"], report["wrong_cfi"]
    return report if report["instructions"] >= MIN_INSTRUCTIONS else None


def measure(selection: Selection, architectures: list[str], build: BuildTree) -> dict[Path, collections.Counter]:
    """Prints a row for each CPU, and returns each file's counts."""
    store = build.folder / "benchmarks"
    reports = {}
    print("| CPU | Files | Instructions | CFA and return address agree | Differ | Of which stale CFI | Unknown "
          "| A saved register differs |\n|---|--:|--:|--:|--:|--:|--:|--:|")
    for architecture in architectures:
        found = {}
        archive, packages = selection(architecture, store)
        for package in packages:
            for binary in binaries(archive.unpack(package)):
                subject = binary
                if architecture in ("armhf", "armel"):
                    subject = with_debug_frame(binary, archive.unpack(f"{package}-dbg"), store)
                if report := verify(subject, build):
                    found[binary] = collections.Counter(report, files=1)
        if found:
            print(row(architecture, found), flush=True)
        reports |= found
    print(row("All", reports), end="\n\n")
    return reports


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench corpus", description=__doc__)
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--chosen", action="store_true", help="only the packages that were chosen to be hard")
    instead.add_argument("--debian-13", action="store_true", help="only those, from newer compilers")
    instead.add_argument("--sample", type=int, metavar="SEED", help="only packages drawn at random")
    parser.add_argument("--architecture", nargs="+", choices=PACKAGES, default=list(PACKAGES))
    parser.add_argument("--show", type=int, default=0, metavar="N", help="name the N files with the most misses")
    options, build = parser.parse_args(), BuildTree()
    os.environ["PATH"] = build.search_path

    selections: list[Selection] = [chosen, functools.partial(drawn, DEFAULT_SEED)]
    if options.sample is not None:
        selections = [functools.partial(drawn, options.sample)]
    elif options.chosen or options.debian_13:
        selections = [chosen if options.chosen else chosen_from_debian_13]
    reports = {}
    for selection in selections:
        architectures = [name for name in options.architecture if options.debian_13 or name != "riscv64"]
        reports |= measure(selection, architectures, build)
    if len(selections) > 1:
        print(row("Both", reports))
    misses = collections.Counter({path: each["frame_differs"] + each["unknown"] for path, each in reports.items()})
    for binary, count in misses.most_common(options.show):
        print(count, binary)


if __name__ == "__main__":
    main()
