"""Builds a sample as `cl /O2 /Oy` and `link /INCREMENTAL` would, with clang's cl mode and lld-link.

usage: msvc.py TARGET OUTPUT SOURCE [LINKER INPUT OR OPTION...]

lld-link makes no incremental link table, so one is written into the compiler's assembly: five int3s, a five-byte jump
for each external function, and int3s to grow into. Calls, function pointers, exports and the entry point all lead to
it, and it has no symbols. OUTPUT's map and PDB are written beside it. A .def input stands for a DLL to import from.
"""

import re
import struct
import subprocess
import sys
from pathlib import Path

from targets import CLANG_VERSION

target, output, source, *rest = sys.argv[1:]
output = Path(output)
clang = [f"clang-{CLANG_VERSION}", f"--target={target}-pc-windows-msvc"]
NAME = r'"[^"]+"|[\w@$.]+'


def with_link_table(assembly: str) -> str:
    functions = re.findall(rf"\.def\s+({NAME});\s+\.scl\s+2;\s+\.type\s+32;", assembly)
    entries = {name: f"{'L' if target == 'i386' else '.L'}entry{index}" for index, name in enumerate(functions)}
    table = [".text", ".fill 5, 1, 0xcc"]
    for name, label in entries.items():
        table += [f"{label}: .byte 0xe9", f".long {name} - . - 4"]
    code, debug, information = assembly.partition("\t.section\t.debug$S")
    uses = re.compile(r"^(\t(?:[a-z]+|\.long|\.quad)\t\*?\$?)(.*)$", re.MULTILINE)
    code = uses.sub(lambda line: line[1] + re.sub(NAME, lambda word: entries.get(word[0], word[0]), line[2]), code)
    return "\n".join([*table, ".fill 64, 1, 0xcc", code + debug + information])


def point_into_table(image: bytearray) -> None:
    def word(offset: int) -> int:
        return struct.unpack_from("<I", image, offset)[0]

    optional = word(0x3c) + 24
    directories = optional + (96 if target == "i386" else 112)
    sections = [directories + 128 + 40 * index for index in range(image[optional - 18])]

    def place(relative: int) -> int:
        header = max(each for each in sections if word(each + 12) <= relative)
        return word(header + 20) + relative - word(header + 12)

    entries, entry = {}, word(sections[0] + 12) + 5
    while image[place(entry)] == 0xe9:
        entries[(entry + 5 + word(place(entry) + 1)) % 2**32] = entry
        entry += 5
    pointers = [optional + 16] if word(optional + 16) else []
    if word(directories):
        exports = place(word(directories))
        pointers += [place(word(exports + 28)) + 4 * index for index in range(word(exports + 20))]
    for pointer in filter(word, pointers):
        struct.pack_into("<I", image, pointer, entries[word(pointer)])


def prepared(argument: str) -> str:
    made = f"{output}.{Path(argument).name}"
    if argument.endswith(".s"):
        subprocess.run([*clang, "-c", argument, "-o", made + ".obj"], check=True)
        return made + ".obj"
    if argument.endswith(".def"):
        # Only i386 decorates the names of __stdcall functions.
        names = Path(argument).read_text()
        Path(made).write_text(names if target == "i386" else re.sub(r"@\d+", "", names))
        machine = "i386" if target == "i386" else "i386:x86-64"
        subprocess.run(["llvm-dlltool", "-k", "-m", machine, "-d", made, "-l", made + ".lib"], check=True)
        return made + ".lib"
    return argument


listing = output.with_suffix(".s")
subprocess.run([*clang, "--driver-mode=cl", "/O2", "/Oy", "/Gy-", "/GS-", "/GR-", "/Z7", "/c", "/clang:-S",
                "/clang:-masm=att", f"/clang:-o{listing}", "-Wno-unused-command-line-argument", "--", source],
               check=True)
listing.write_text(with_link_table(listing.read_text()))
kind = ["/dll", "/noentry"] if output.suffix == ".dll" else ["/entry:start", "/subsystem:console"]
subprocess.run(["lld-link", *kind, "/nodefaultlib", "/debug", "/pdbaltpath:%_PDB%",
                f"/map:{output.with_suffix('.map')}",
                *(["/safeseh:no"] if target == "i386" else []), f"/out:{output}",
                *map(prepared, [str(listing), *rest])], check=True)
image = bytearray(output.read_bytes())
point_into_table(image)
output.write_bytes(image)
