"""What each fuzz target starts from: small files built here, and the logs and minidumps of two lit tests."""

import functools
import os
import resource
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

import erase_unwind
from build_tree import ROOT, BuildTree
from targets import TARGETS

SOURCE = Path(__file__).with_name("seed.c")
COMPACT = "-Wl,-z,max-page-size=16,-z,common-page-size=16,-z,noseparate-code,-z,norelro,--build-id"
# The first byte of an input to `code`, as analyseCode reads it.
CODE_BYTES = {"x86_64": 0, "i386": 1, "arm": 2, "thumb": 10, "thumb1": 11, "aarch64": 4, "mips": 5, "mipsel": 6,
              "mips64el": 7}
VARIANTS = {"mipsel": {14: ["-mips16"], 30: ["-mmicromips"]}}
CRASHES = {
    "thumb": "_start: bl 1f; 1: push {r4, lr}; udf #0",
    "mipsel": "__start: bal 1f; 1: addiu $sp, -8; sw $ra, 4($sp); sw $0, ($0)",
    "aarch64": "_start: bl 1f; 1: stp x29, x30, [sp, -16]!; blr x0",
    "i386": "_start: call 1f; 1: push %ebx; ud2",
}


def paired(program: Path, dump: Path) -> bytes:
    return struct.pack("<I", program.stat().st_size) + program.read_bytes() + dump.read_bytes()


class Seeds:
    def __init__(self, build: BuildTree, work: Path):
        self.build, self.work = build, work

    def run(self, *command: str | Path, **options) -> None:
        subprocess.run(command, cwd=self.work, check=True, **options)

    @functools.cached_property
    def libraries(self) -> list[tuple[int, Path]]:
        built = []
        for name, target in TARGETS.items():
            for byte, flags in {CODE_BYTES[name]: [], **VARIANTS.get(name, {})}.items():
                built.append((byte, self.work / f"{byte}.so"))
                self.run(*target.compiler("gcc"), *flags, "-O2", "-g1", "-funwind-tables", "-fPIC", "-shared",
                         "-nostdlib", COMPACT, SOURCE, "-o", built[-1][1])
        return built

    def left_by(self, test: str, pattern: str) -> list[Path]:
        self.run(self.build.llvm_tools / "lit", "--quiet", f"--param=build={self.build.folder}", ROOT / "test" / test)
        return sorted((self.build.folder / "lit/test" / test).rglob(pattern))

    @functools.cached_property
    def minidumps(self) -> list[Path]:
        return self.left_by("windows/minidump.test", "crash.dmp")

    def image(self) -> Iterator[bytes]:
        for _, library in self.libraries:
            yield library.read_bytes()
            for strip in ("all", "sections"):
                erase_unwind.erase(library, self.work / "erased", strip=strip)
                yield (self.work / "erased").read_bytes()
        # Clang's CIEs give an address size, and its DWARF has indexed addresses and ranges.
        for name, version in (("x86_64", 5), ("mipsel", 5), ("mipsel", 4)):
            self.run(*TARGETS[name].compiler("clang"), "-O2", f"-gdwarf-{version}", "-fno-asynchronous-unwind-tables",
                     "-ffunction-sections", "-fPIC", "-shared", "-nostdlib", COMPACT, SOURCE, "-o", "described")
            yield (self.work / "described").read_bytes()
        for cpu in ("i686", "x86_64"):
            self.run(f"{cpu}-w64-mingw32-gcc", "-O2", "-s", "-shared", "-nostdlib", "-Dimported=abs", "-w", SOURCE,
                     "-Wl,-e0", "-lmsvcrt", "-lgcc", "-o", "seed.dll")
            yield (self.work / "seed.dll").read_bytes()
        self.run("arm-linux-gnueabi-gcc", "-mcpu=cortex-m3", "-mthumb", "-O2", "-nostdlib", "-static", COMPACT, SOURCE,
                 "-Wl,-eexported,-Ttext=0,--unresolved-symbols=ignore-all", "-o", "firmware")
        yield (self.work / "firmware").read_bytes()

    def code(self) -> Iterator[bytes]:
        for byte, library in self.libraries:
            self.run("llvm-objcopy", "-Obinary", "-j.text", library, "text")
            yield bytes([byte]) + (self.work / "text").read_bytes()

    def table(self) -> Iterator[bytes]:
        for _, library in self.libraries:
            self.run(self.build.clew, "recover", "--format=table", library, "-o", "table")
            yield (self.work / "table").read_bytes()

    def dump(self) -> Iterator[bytes]:
        def allow_small_cores() -> None:
            resource.setrlimit(resource.RLIMIT_CORE, (1 << 20, 1 << 20))

        for name, source in CRASHES.items():
            self.run(*TARGETS[name].compiler("gcc"), "-g", "-nostdlib", "-static", "-xassembler", "-", "-o", name,
                     input=f".globl {source.split(':')[0]}; {source}\n", text=True)
            subprocess.run([TARGETS[name].qemu, "-s", "4096", name], cwd=self.work, capture_output=True,
                           env={"PATH": os.defpath}, preexec_fn=allow_small_cores)
            yield from (paired(self.work / name, core) for core in self.work.glob(f"qemu_{name}_*.core"))
        for dump in self.minidumps:
            yield paired(dump.with_name("app.exe"), dump)

    def pdb(self) -> Iterator[bytes]:
        for dump in self.minidumps:
            yield paired(dump.with_name("app.exe"), dump.with_name("app.pdb"))

    def log(self) -> Iterator[bytes]:
        yield (ROOT / "test/trace/Inputs/version1.log").read_bytes()
        yield b":020000040800F2\n:0400000000100020CC\n:0400000508000011DE\n:00000001FF\n"
        yield from map(Path.read_bytes, self.left_by("firmware/logs.test", "*.log"))

    def packets(self) -> Iterator[bytes]:
        yield b"+$qXfer:features:read:target.xml:0,10#00$0,8#94%Stop:T05#99\x03-"

    def relay(self) -> Iterator[bytes]:
        yield (b">QStartNoAckMode\nOK\n>qSupported\nPacketSize=1000\n>qXfer:features:read:target.xml:0,10\n"
               b"l<target/>\nE01\n>qRegisterInfo0\nname:r0")
        yield b"W>Z0,401000,1\n\n>Z1,401000,1\n>M401000,1:cc\nOK\n>c\nT05thread:1;08:01104000;\nOK\n>vCont;s:1\nT05"
