"""Builds the benchmarks' programs: each a small driver, linked statically to Debian's own optimized libraries.

A driver states its needs in `// key: value` lines: `packages`, `flags`, `compiler` and `targets`.
"""

import hashlib
import re
import shlex
import shutil
from pathlib import Path

import erase_unwind
from debian import Archive, run
from targets import TARGETS, Target

DRIVERS = {path.stem: path for path in sorted(Path(__file__).resolve().parent.glob("drivers/*.c*"))}
# Debian's libraries are not built as Thumb-1, so that mode has drivers of its own on the `arm` target.
TARGET_NAMES = [name for name in TARGETS if name != "thumb1"]

# Every form has the same code at the same addresses, and less help for a debugger than the one before.
FORMS = {
    "intact": shutil.copy,
    "shipped": erase_unwind.strip_only,
    "symbols": lambda intact, output: erase_unwind.erase(intact, output, strip="debug"),
    "stripped": lambda intact, output: erase_unwind.erase(intact, output, strip="all"),
    "nosections": lambda intact, output: erase_unwind.erase(intact, output, strip="sections"),
}


def _setting(driver: Path, key: str) -> list[str]:
    found = re.search(rf"^// {key}: (.*)$", driver.read_text(), re.MULTILINE)
    return shlex.split(found[1]) if found else []


def exists_for(driver: Path, target: Target) -> bool:
    has_packages = target.debian or not _setting(driver, "packages")
    return bool(has_packages) and target.name in (_setting(driver, "targets") or [target.name])


def build(driver: Path, target: Target, store: Path) -> Path:
    """Returns a folder that holds the program in each of FORMS."""
    sources = b"".join(path.read_bytes() for path in (driver, *sorted(driver.parent.glob("*.h"))))
    folder = store / f"{driver.stem}-{target.name}-{hashlib.sha256(sources).hexdigest()[:8]}"
    if all((folder / form).exists() for form in FORMS):
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for package in _setting(driver, "packages"):
        usr = Archive(target.debian, store).unpack(package) / "usr"
        paths += [f"-I{path}" for path in (usr / "include", *usr.glob("include/*-linux-*"))]
        paths += [f"-L{path}" for path in usr.glob("lib/*-linux-*")]
    compiler = [word.format(triple=target.triple) for word in _setting(driver, "compiler") or ["{triple}-gcc"]]
    linked = folder / "linked"
    run(*compiler, "-O2", "-fomit-frame-pointer", "-g", "-static", driver, *paths, *_setting(driver, "flags"),
        "-o", linked)
    # With the rest of the debug information, debuggers would add inline and tail-call frames.
    run(f"{target.triple}-objcopy", "--remove-section=.debug_*", "--remove-section=!.debug_frame", linked)
    for form, derive in FORMS.items():
        derive(linked, folder / form)
    return folder
