#!/usr/bin/env python3
"""Erases an ELF file's unwind tables. Its code and every address stay as they were."""

import argparse
import shutil
import struct
import subprocess
from pathlib import Path

from targets import TARGETS

TABLES = {b".eh_frame", b".eh_frame_hdr", b".debug_frame", b".ARM.exidx", b".ARM.extab", b".pdr", b".sframe"}
PT_GNU_EH_FRAME, PT_ARM_EXIDX = 0x6474E550, 0x70000001
SHT_PROGBITS, SHF_ALLOC = 1, 2
STRIP_FLAGS = {"debug": "--strip-debug", "all": "--strip-all", "sections": "--strip-all"}


def _objcopy(path: Path) -> str:
    # llvm-objcopy refuses static programs whose IRELATIVE relocations link to .symtab.
    image = path.read_bytes()
    machine = int.from_bytes(image[18:20], "little" if image[5] == 1 else "big")
    return next(f"{target.triple}-objcopy" for target in TARGETS.values() if machine in target.family.elf_machines)


def strip_only(source: Path, output: Path) -> None:
    subprocess.run([_objcopy(source), "--strip-all", source, output], check=True)


def erase(source: Path, output: Path, strip: str | None = None) -> None:
    """Zeroes and renames each table, so that a debugger finds it neither in the file nor in memory."""
    if strip:
        subprocess.run([_objcopy(source), STRIP_FLAGS[strip], source, output], check=True)
    elif source != output:
        shutil.copy(source, output)

    image = bytearray(output.read_bytes())
    word, order = "IQ"[image[4] - 1], "<>"[image[5] - 1]
    _, segments_at, sections_at, _, _, segment_size, segments, section_size, sections, names_index = (
        struct.unpack_from(f"{order}3{word}I6H", image, 24))
    header = struct.Struct(f"{order}2I4{word}")
    names_at = header.unpack_from(image, sections_at + names_index * section_size)[4]

    headers = {at: header.unpack_from(image, at)
               for at in range(sections_at, sections_at + sections * section_size, section_size)}
    tables = [at for at, (name, *_) in headers.items()
              if bytes(image[names_at + name:image.index(0, names_at + name)]) in TABLES]
    for at in tables:
        name, _, flags, address, offset, size = headers[at]
        image[offset:offset + size] = bytes(size)
        image[names_at + name:names_at + name + 4] = b".nil"
        header.pack_into(image, at, name, SHT_PROGBITS, flags & SHF_ALLOC, address, offset, size)

    for at in range(segments_at, segments_at + segments * segment_size, segment_size):
        if struct.unpack_from(f"{order}I", image, at)[0] in (PT_GNU_EH_FRAME, PT_ARM_EXIDX):
            image[at:at + segment_size] = bytes(segment_size)
    if strip == "sections":
        # As sstrip does: the file ends with its last segment, and the header forgets the section table.
        extent = struct.Struct(order + ("4xI8xI" if word == "I" else "8xQ16xQ"))
        del image[max(sum(extent.unpack_from(image, segments_at + n * segment_size)) for n in range(segments)):]
        struct.pack_into(order + word, image, 24 + 2 * struct.calcsize(word), 0)
        struct.pack_into("3H", image, 34 + 3 * struct.calcsize(word), 0, 0, 0)
    output.write_bytes(image)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("-o", dest="output", type=Path, help="write here instead of in place")
    parser.add_argument("--strip", dest="strip", action="store_const", const="all",
                        help="remove symbols and debug information too")
    parser.add_argument("--strip-debug", dest="strip", action="store_const", const="debug",
                        help="remove debug information too")
    parser.add_argument("--strip-sections", dest="strip", action="store_const", const="sections",
                        help="remove symbols, debug information and section headers too")
    options = parser.parse_args()
    erase(options.file, options.output or options.file, options.strip)


if __name__ == "__main__":
    main()
