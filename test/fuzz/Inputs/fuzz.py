"""Fuzzes Clew's readers of input with libFuzzer, under ASan and UBSan."""

import argparse
import hashlib
import lzma
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from build_tree import BuildTree
from seeds import Seeds

MAX_SIZES = {"image": 8 << 10, "code": 1 << 10, "dump": 2 << 20, "log": 4 << 10, "packets": 256, "relay": 512,
             "table": 4 << 10, "pdb": 128 << 10}


def findings(target: str) -> list[bytes]:
    return [lzma.decompress(path.read_bytes()) for path in Path(__file__).with_name("findings").glob(f"{target}-*.xz")]


def sanitizer_options() -> str:
    # After a wild jump, ASan's other unwinder crashes before libFuzzer has saved the input.
    return f"fast_unwind_on_fatal=1:{os.environ.get('ASAN_OPTIONS', '')}"


def survives(target: str, work: Path, corpus: Path, seconds: int, cache: str) -> bool:
    deadline = time.monotonic() + seconds
    while (left := round(deadline - time.monotonic())) > 0:
        if subprocess.run(
                [work / "test/clew-fuzz", corpus, f"-max_len={MAX_SIZES[target]}", "-len_control=100", "-timeout=30",
                 "-rss_limit_mb=2048", f"-max_total_time={left}",
                 f"-artifact_prefix={work}/{target}-"],
                env={**os.environ, "CLEW_FUZZ_TARGET": target, "CLEW_CACHE_DIR": cache,
                     "ASAN_OPTIONS": sanitizer_options()}).returncode != 0:
            return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("--target", nargs="+", choices=MAX_SIZES, default=list(MAX_SIZES))
    parser.add_argument("--seconds", type=int, default=600, help="for each target (default: 600)")
    options, build = parser.parse_args(), BuildTree()
    os.environ["PATH"] = build.search_path
    work, failed = build.folder / "fuzz", False
    with tempfile.TemporaryDirectory() as folder:
        seeds = Seeds(build, Path(folder))
        for target in options.target:
            corpus = work / "corpus" / target
            corpus.mkdir(parents=True, exist_ok=True)
            for seed in (*getattr(seeds, target)(), *findings(target)):
                (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
            failed |= not survives(target, work, corpus, options.seconds, f"{folder}/cache")
    return failed


if __name__ == "__main__":
    sys.exit(main())
