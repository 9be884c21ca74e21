"""lit's shell tests, run once for each target and compiler that their TARGETS and COMPILERS lines name."""

import copy
import itertools
import re
import shlex
import shutil
from pathlib import Path

import lit.formats
import lit.Test
import lit.TestRunner

import targets

TOOLS = Path(__file__).resolve().parent
CXX = {"gcc": "g++", "clang": "clang++"}


def substitution(name: str, words: list) -> tuple[str, str]:
    return rf"%{name}(?![\w-])", shlex.join(map(str, words))


def _target_substitutions(target: targets.Target, compiler: str) -> dict[str, list]:
    return {
        "cc": target.compiler(compiler),
        "cxx": target.compiler(CXX[compiler]),
        "gcc": target.compiler("gcc"),
        "gxx": target.compiler("g++"),
        "clang": target.compiler("clang"),
        "clangxx": target.compiler("clang++"),
        "qemu": [TOOLS / "qemu.py", target.name],
        "emulate": ["timeout", "120", target.qemu, *target.qemu_flags],
        "target": [target.name],
        "family": [target.family.name],
        "triple": [target.triple],
        "sysroot": [target.sysroot],
    }


def _directive(source: str, name: str) -> list[str]:
    found = re.search(rf"^\W*{name}:(.*)$", source, re.MULTILINE)
    return found[1].replace(",", " ").split() if found else []


class Variant(lit.Test.Test):
    """One run of a test file, with its own name, temporary files and substitutions."""

    def __init__(self, suite, path, config, target: str | None, compiler: str | None, in_older_lldb: bool = False):
        super().__init__(suite, path, copy.copy(config))
        self.label = "-".join(filter(None, (target, compiler, "older" * in_older_lldb)))
        chosen, compiler = targets.TARGETS[target or "x86_64"], compiler or "gcc"
        self.config.available_features = {*config.available_features, chosen.name, chosen.family.name, compiler}
        usual = lldb = config.environment["CLEW_TEST_LLDB"]
        if in_older_lldb:
            lldb = config.environment["CLEW_BUILD_DIR"] + "/older-lldb/bin"
        self.config.environment = {**config.environment, "CLEW_TEST_LLDB": lldb}
        self.config.substitutions = [
            *((name, text.replace(f"{usual}/lldb", f"{lldb}/lldb")) for name, text in config.substitutions),
            *itertools.starmap(substitution, _target_substitutions(chosen, compiler).items()),
            *((f"%{{{name}:{other.name}}}", shlex.join(map(str, words)))
              for other in targets.TARGETS.values() for name, words in _target_substitutions(other, compiler).items())]

    def getFullName(self):
        return super().getFullName() + (f" [{self.label}]" if self.label else "")

    def getExecPath(self):
        # A folder to itself: it is the working directory, and is emptied before each run.
        return str(Path(super().getExecPath(), self.label or "default", self.path_in_suite[-1]))


class ClewTest(lit.formats.ShTest):
    def __init__(self):
        super().__init__(execute_external=True)

    def getTestsForPath(self, suite, path, lit_config, config):
        if path[0] != "test":
            return
        for test in super().getTestsForPath(suite, path, lit_config, config):
            source = Path(test.getSourcePath()).read_text(errors="replace")
            names = [target.name for target in targets.select(_directive(source, "TARGETS"))]
            for target, compiler in itertools.product(names or [None], _directive(source, "COMPILERS") or [None]):
                yield Variant(suite, path, config, target, compiler)
            for target in _directive(source, "OLDER-LLDB"):
                yield Variant(suite, path, config, target, None, in_older_lldb=True)

    def execute(self, test, lit_config):
        folder = Path(test.getExecPath()).parent
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "home").mkdir(parents=True)
        test.config.environment = {**test.config.environment, "HOME": str(folder / "home"),
                                   "CLEW_CACHE_DIR": lit.TestRunner.getTempPaths(test)[1] + ".tmp.cache"}
        return super().execute(test, lit_config)
