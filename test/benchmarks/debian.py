"""Fetches Debian's packages for any CPU, with apt state of its own so that the system's is left alone."""

import functools
import shlex
import subprocess
from pathlib import Path


def run(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{shlex.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


class Archive:
    """One architecture of the system's own release, or of `suite` on the same mirror."""

    def __init__(self, architecture: str, store: Path, suite: str | None = None) -> None:
        self.architecture, self.suite = architecture, suite
        self.folder = store / (suite or "debian") / architecture

    @functools.cached_property
    def _options(self) -> list[str]:
        options = [f"-oDir::State::Lists={self.folder}/lists", f"-oDir::Cache={self.folder}/cache",
                   "-oDir::State::status=/dev/null", f"-oAPT::Architecture={self.architecture}",
                   f"-oAPT::Architectures={self.architecture}"]
        for name in ("lists/partial", "cache/archives/partial", "sources"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        if self.suite:
            mirror = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()[0]
            (self.folder / "sources/debian.list").write_text(f"deb {mirror} {self.suite} main\n")
            options += ["-oDir::Etc::SourceList=/dev/null", f"-oDir::Etc::SourceParts={self.folder}/sources"]
        run("apt-get", *options, "update")
        return options

    def index(self) -> list[dict[str, str]]:
        """The one-line fields of every package."""
        return [dict(line.split(": ", 1) for line in stanza.splitlines() if ": " in line and line[0] != " ")
                for stanza in run("apt-cache", *self._options, "dumpavail").strip().split("\n\n")]

    def unpack(self, package: str) -> Path:
        root = self.folder / package
        if not root.exists():
            run("apt-get", *self._options, "download", package, cwd=self.folder)
            run("dpkg-deb", "--extract", next(self.folder.glob(f"{package}_*.deb")), self.folder / "unpacking")
            (self.folder / "unpacking").rename(root)
        return root
