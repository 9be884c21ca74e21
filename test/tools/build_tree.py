"""Where a configured build keeps Clew, and which LLVM and LLDB go with it."""

import json
import os
from pathlib import Path

from targets import CLANG_VERSION

ROOT = Path(__file__).resolve().parents[2]


class BuildTree:
    def __init__(self, folder: str | None = None):
        self.folder = Path(folder or os.environ.get("CLEW_BUILD_DIR") or ROOT / "build").resolve()
        paths = self.folder / "test/paths.json"
        if not paths.exists():
            raise SystemExit(f"{self.folder} is not a build with tests; run ./dev test or cmake -B {self.folder}")
        self.llvm_tools = Path(json.loads(paths.read_text())["llvm_tools"])
        self.lldb_folder = Path(os.environ.get("CLEW_TEST_LLDB") or self.llvm_tools)
        self.clew = self.folder / "bin/clew"
        self.plugin = self.folder / "lib/libclew-lldb.so"
        self.gdb_script = self.folder / "share/clew/clew.gdb"

    @property
    def search_path(self) -> str:
        """A $PATH on which `clew`, and LLVM's tools without a version suffix, come first."""
        lld = f"/usr/lib/llvm-{CLANG_VERSION}/bin"
        return os.pathsep.join([str(self.clew.parent), str(self.llvm_tools), lld, os.environ["PATH"]])

    def lldb(self, with_clew: bool) -> list[str]:
        """LLDB in batch mode, untouched by the user's settings."""
        command = [str(self.lldb_folder / "lldb"), "--no-lldbinit", "--batch", "--no-use-colors",
                   "--script-language", "none"]
        return command + (["-O", f'plugin load "{self.plugin}"'] if with_clew else [])

    def gdb(self, with_clew: bool) -> list[str]:
        """GDB in batch mode, untouched by the user's settings."""
        return ["gdb-multiarch", "-nx", "-batch", *(["-ix", str(self.gdb_script)] if with_clew else [])]
