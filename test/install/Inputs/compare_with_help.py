#!/usr/bin/env python3
"""Prints how a man page and a completion script differ from the subcommands and flags that `clew --help` lists."""

import re
import subprocess
import sys
from pathlib import Path

page, script = sys.argv[1:]
GENERIC = {"--help", "--help-list"}


def output(*command) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def completions(*words: str) -> set[str]:
    return set(output(Path(__file__).with_name("complete.sh"), script, "clew", *words).split())


def first_words(text: str) -> set[str]:
    return {re.split("[ =]", line.strip())[0] for line in text.splitlines() if " - " in line} - {""}


def compare(where: str, wanted: set[str], found: set[str]):
    for word in sorted(wanted ^ found):
        print(where, "lacks" if word in wanted else "has the unknown", word)


source = Path(page).read_text().replace("\\-", "-")
sections = dict(re.findall(r"^\.SS clew (\S+)(.*?)(?=^\.S[SH])", source, re.M | re.S))
commands = {word for word in first_words(output("clew", "--help")) if not word.startswith("-")}
compare("the man page", commands, set(sections))
compare("completion", commands, completions(""))
for command in sorted(commands):
    flags = first_words(output("clew", command, "--help"))
    described = set(re.findall(r"^\.T[PQ]\n\.B\w? (-\S+)", sections.get(command, ""), re.M))
    compare(f"the man page of {command}", flags - GENERIC, described)
    compare(f"completion of {command}", flags, completions(command, "-"))
