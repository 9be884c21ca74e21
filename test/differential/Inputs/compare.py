"""Runs one session with and without Clew, and fails if what the user or the target sees differs.

usage: compare.py gdb|lldb TARGET|cortex-m LANGUAGE...

Each language is built in each form of DWARF. docs/testing.md lists the differences that are intended.
"""

import contextlib
import difflib
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import qemu
from build_tree import BuildTree
from targets import TARGETS

HERE = Path(__file__).resolve().parent
FORMS = ("full", "partial", "separate", "none")
# What differs between any two runs.
ACCIDENTS = [(r"(LWP|[Pp]rocess|Thread|pid =?|tid =) [\d.]+", r"\1 N"), (r"unix-connect://\S+", "SOCKET"),
             (r"(?m)^\[(New Thread|Thread .* exited).*\n", "")]
# Another thread of LLDB's prints this whenever it gets to run, so it is compared apart from the other lines.
NOTICE = re.compile(r"\d+ locations? added to breakpoint \d+\n")
INTENDED = [
    # Loading Clew.
    (r"(?m)^\(lldb\) (plugin load|clew off).*\n|^Clew is off\.\n", ""),
    # Names for code that has none.
    (r"\bsub_[0-9a-f]+ \(\)", "?? ()"),
    # GDB's advice for MIPS code that it cannot unwind.
    (r"(?s)warning: GDB can't find the start of the function.*?(heuristic-fence-post' command|0x\w+)\.\n(?!\n)", ""),
    # Once GDB has a second symbol file, it says which one a symbol is in.
    (r"(?m)( in section \S+) of \S+$", r"\1"),
    # Where LLDB would emulate, each function has a second range of one word, and a heading with its parameters.
    (r"(?m)^\n(\S+`.*:\n)? +0x\w+( <\S+>)?: nop *\n\n", ""), (r"(?m)^(\S+`[\w:]+)\(.*\):$", r"\1:"),
]
IS_OLDER_LLDB = BuildTree().lldb_folder != BuildTree().llvm_tools
if IS_OLDER_LLDB:
    # Before LLDB 22, a module with DWARF is loaded again from a private copy, and its breakpoints are found again.
    INTENDED += [(r"(?m)(found in )\S*/(\S+:)$", r"\1\2"), (NOTICE, "")]
    # LLDB 19 and 20 get no plans for MIPS.
    INTENDED += [(r"(?m)^warning: clew: leaving \S+ as it is: on this CPU an LLDB before 21 .*\n", "")]
# Clew may read more. Anything that writes, sets a trap or runs the program must be the same.
EFFECTS = re.compile(r"[ZzMXPGcCsSk](?![a-z]{3})|vCont;|vKill|_M")


def build(target: str, language: str, form: str, folder: Path) -> None:
    folder.mkdir(parents=True)
    if target == "cortex-m":
        (folder / "board.ld").write_text("SECTIONS { .text 0 : { KEEP(*(.vectors)) *(.text*) } }")
        c = compiler = ["arm-none-eabi-gcc", "-mcpu=cortex-m3", "-mthumb", "-DBARE_METAL"]
        linking = ["-nostartfiles", "-Wl,-T,board.ld,-e,Reset_Handler,--no-warn-rwx-segments"]
    else:
        c = [*TARGETS[target].compiler("gcc"), "-fasynchronous-unwind-tables"]
        compiler = [*TARGETS[target].compiler("g++" if language == "c++" else "gcc"), "-fasynchronous-unwind-tables"]
        compiler += ["-DFORKS"] * (target == "x86_64")
        linking = ["-pthread", "-ldl", *["-static-libstdc++"] * (language == "c++" and form == "partial")]

    def run(*command: object) -> None:
        subprocess.run(command, cwd=folder, check=True)

    # Both debuggers need CFI to get a stack right without Clew, and for ARM only -g gives it.
    for name, has_dwarf in (("parts", form in ("full", "separate")), ("program", form != "none")):
        run(*compiler, "-g", "-x", language, "-c", HERE / f"{name}.c")
        if not has_dwarf:
            run("llvm-objcopy", "--regex", "--remove-section=.*debug_([^f].*)", f"{name}.o")
    run(*compiler, "parts.o", "program.o", *linking, "-o", "program")
    if target != "cortex-m":
        run(*c, *["-g"] * (form != "none"), "-shared", "-fPIC", HERE / "plugin.c", "-o", "libplugin.so")
    if form == "separate":
        run("llvm-objcopy", "--only-keep-debug", "program", "program.debug")
        run("llvm-objcopy", "--strip-debug", "--add-gnu-debuglink=program.debug", "program")


def commands(debugger: str, tags: set[str]) -> Iterator[str]:
    for line in (HERE / f"session.{debugger}").read_text().splitlines():
        needed, command = re.fullmatch(r"(?:\[(.*?)\] )?(.*)", line).groups("")
        if not line.startswith("#") and tags.issuperset(needed.split()):
            yield command


def stub(target: str, folder: Path) -> contextlib.AbstractContextManager[Path | None]:
    quiet = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    if target == "x86_64":
        return contextlib.nullcontext()
    if target != "cortex-m":
        return qemu.waiting_stub(TARGETS[target], ["./program"], **quiet)
    return qemu.listening(lambda socket: subprocess.Popen(
        ["qemu-system-arm", "-M", "mps2-an385", "-nodefaults", "-display", "none", "-kernel", "program", "-S",
         "-gdb", f"unix:{socket},server,wait=off"], stdin=subprocess.DEVNULL, **quiet), "QEMU could not start")


def command_line(debugger: str, target: str, with_clew: bool, socket: Path | None, folder: Path,
                 script: list[str]) -> list[str]:
    sysroot = TARGETS[target].sysroot if socket and target in TARGETS else None
    if debugger == "gdb":
        start = [f"set sysroot {sysroot}", "set solib-search-path ."] if sysroot else []
        start += ["set remotelogfile packets", f"target remote {socket}"] if socket else []
        return [*BuildTree().gdb(with_clew), "program", *(f"-ex={line}" for line in (*start, *script))]
    # Stock LLDB gets no registers from QEMU's MIPS, so there it has the bridge and nothing else.
    needs_bridge = target.startswith("mips") and not with_clew
    start = ["clew off"] * needs_bridge + ["log enable --file packets gdb-remote packets"]
    start += [f"platform select remote-linux --sysroot {sysroot}",
              "settings set target.exec-search-paths ."] * bool(sysroot)
    start += ["target create program", *[f"process connect --plugin gdb-remote unix-connect://{socket}"] * bool(socket)]
    (folder / "commands").write_text("\n".join(start + script))
    return [*BuildTree().lldb(with_clew or needs_bridge), "-o", "command source -e 0 commands"]


def session(debugger: str, target: str, with_clew: bool, folder: Path, script: list[str]) -> list[str]:
    log = folder / "packets"
    log.write_text("")
    with stub(target, folder) as socket:
        text = subprocess.run(command_line(debugger, target, with_clew, socket, folder, script), cwd=folder,
                              timeout=60, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              text=True, errors="replace").stdout
    (folder / ("clew" if with_clew else "stock")).write_text(text)
    text = NOTICE.sub("", text).replace(str(folder), ".") + "".join(NOTICE.findall(text))
    for pattern, replacement in ACCIDENTS + INTENDED:
        text = re.sub(pattern, replacement, text)
    sent = re.findall(r"(?m)(?:^w \+?|send packet: )\$([^#]*)#", log.read_text(errors="replace"))
    # Threads have other numbers in each run.
    effects = [re.sub(r"(:p?[-\da-f.]+)(?=;|$)|;thread:\w+", "", packet) for packet in sent if EFFECTS.match(packet)]
    packets = "".join(f"packet {packet}\n" for packet in effects)
    if IS_OLDER_LLDB:
        # A trap that is set again as it was. LLDB removes any with the size of an ARM one.
        packets = re.sub(r"packet z(0,\w+),\d\n(packet Z\1,\d\n)",
                         lambda pair: "" if pair[2] in pair.string[:pair.start()] else pair[0], packets)
    return (text + packets).splitlines()


def main(debugger: str, target: str, *languages: str) -> int:
    failures = 0
    for language in languages:
        for form in FORMS:
            folder = Path(debugger, language, form).resolve()
            build(target, language, form, folder)
            tags = {language, "native" if target == "x86_64" else "remote"}
            tags |= {"lines"} if form != "none" else set()
            tags |= {"system"} if target != "cortex-m" else set()
            # QEMU stops in delay slots, from where stock LLDB's step runs on.
            tags |= {"steps"} if not target.startswith("mips") else set()
            script = list(commands(debugger, tags))
            # Stock LLDB takes Thumb for ARM if the DWARF is in another file. It is right about the same code whole.
            is_misread = debugger == "lldb" and form == "separate" and target in ("thumb", "cortex-m")
            stock = session(debugger, target, False, folder.with_name("full") if is_misread else folder, script)
            clew = session(debugger, target, True, folder, script)
            problems = list(difflib.unified_diff(stock, clew, "stock", "clew", lineterm=""))
            # Two sessions that fail alike prove nothing.
            for stop in ("leaf", "main", *("inThread", "inPlugin", "inParent") * ("system" in tags)):
                if not any(re.search(rf"#\d.*\b{stop}\b", line) for line in stock):
                    problems.append(f"the stock session has no frame in {stop}")
            if (debugger == "lldb" or "remote" in tags) and not any(line.startswith("packet Z") for line in stock):
                problems.append("no packets were recorded")
            print(f"{language} {form}: {'differs' if problems else 'same'}", *problems, sep="\n")
            failures += bool(problems)
    return failures


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
