"""The one table of targets that the lit tests, the benchmarks and `dev` share."""

import re
from dataclasses import dataclass

CLANG_VERSION = 19


@dataclass(frozen=True)
class Family:
    """Related CPUs. The patterns match QEMU's listing of an instruction, as "mnemonic operands "."""

    name: str
    elf_machines: tuple[int, ...]
    call: re.Pattern[str]
    possible_return: re.Pattern[str]
    delay_slot: int = 0  # bytes that run after a branch, before it takes effect
    has_mode_bit: bool = False  # bit 0 of a code pointer selects the instruction set
    kernel_helpers: range = range(0)  # routines in no file, which QEMU runs as one step


X86 = Family("x86", (3, 62), re.compile(r"(bnd |notrack )?call"), re.compile(r"(repz? |bnd )?ret"))
ARM = Family("arm32", (40,), re.compile(r"blx?(eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)? "),
             re.compile(r"bx|(pop|ldm).*pc\}|\S+ pc,"),
             has_mode_bit=True, kernel_helpers=range(0xFFFF0000, 0xFFFF1000))
# QEMU lists `retaa` and `retab` as bytes.
A64 = Family("arm64", (183,), re.compile(r"bl |blr"), re.compile(r"ret|br |\.byte 0xff, 0x0[bf], 0x5f, 0xd6"))
MIPS = Family("anymips", (8,), re.compile(r"(jalr?|bal|bgezal|bltzal) "), re.compile(r"jr "),
              delay_slot=4, has_mode_bit=True)
# QEMU lists `jal ra, X` and `jalr ra, R, N`, or the same with t0.
RISCV = Family("riscv", (243,), re.compile(r"jalr? (ra|t0),"), re.compile(r"ret|jr |jalr zero,"))


@dataclass(frozen=True)
class Target:
    name: str
    family: Family
    triple: str  # the prefix of Debian's toolchain
    qemu: str
    debian: str | None  # the Debian architecture that has libraries for it, if one does
    flags: tuple[str, ...] = ()

    @property
    def sysroot(self) -> str:
        return "/" if self.name == "x86_64" else f"/usr/{self.triple}"

    @property
    def qemu_flags(self) -> list[str]:
        # Without the library path, the guest's loader would follow the host's ld.so.cache.
        return [] if self.sysroot == "/" else ["-L", self.sysroot, "-E", "LD_LIBRARY_PATH=/lib"]

    def compiler(self, name: str) -> list[str]:
        """The command for gcc, g++, clang or clang++."""
        if name.startswith("clang"):
            # Debian 12's GNU ld crashes on the relocations in clang's DWARF for RISC-V.
            linker = ["-fuse-ld=lld", "-Qunused-arguments"] if self.family is RISCV else []
            return [f"{name}-{CLANG_VERSION}", f"--target={self.triple}", *linker, *self.flags]
        return [f"{self.triple}-{name}", *self.flags]


TARGETS = {target.name: target for target in (
    Target("x86_64", X86, "x86_64-linux-gnu", "qemu-x86_64", "amd64"),
    Target("i386", X86, "i686-linux-gnu", "qemu-i386", "i386"),
    Target("thumb", ARM, "arm-linux-gnueabihf", "qemu-arm", "armhf", ("-mthumb",)),
    Target("thumb1", ARM, "arm-linux-gnueabi", "qemu-arm", "armel", ("-march=armv5te", "-mthumb")),
    Target("arm", ARM, "arm-linux-gnueabi", "qemu-arm", "armel", ("-march=armv5te", "-marm")),
    Target("aarch64", A64, "aarch64-linux-gnu", "qemu-aarch64", "arm64"),
    Target("mipsel", MIPS, "mipsel-linux-gnu", "qemu-mipsel", "mipsel"),
    Target("mips", MIPS, "mips-linux-gnu", "qemu-mips", None),
    Target("mips64el", MIPS, "mips64el-linux-gnuabi64", "qemu-mips64el", "mips64el"),
    Target("riscv64", RISCV, "riscv64-linux-gnu", "qemu-riscv64", None),
)}


def select(names: list[str]) -> list[Target]:
    """The targets meant by a list of target names, family names or `all`."""
    chosen = []
    for name in names:
        matches = [target for target in TARGETS.values() if name in ("all", target.name, target.family.name)]
        if not matches:
            raise ValueError(f"no target is called '{name}'")
        chosen += matches
    return list(dict.fromkeys(chosen))


if __name__ == "__main__":
    # The Debian packages that hold each target's compilers and C library.
    print(*sorted({f"g++-{target.triple}" for target in TARGETS.values() if target.sysroot != "/"}))
