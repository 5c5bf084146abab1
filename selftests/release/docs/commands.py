# SPDX-License-Identifier: GPL-2.0
"""What shell samples and code spans name exists: the tool's commands, make's targets, and paths."""

import re
import shlex
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from page import BUILD, TOOL, TOP, Faults, Page, run

PROMPT = re.compile(r"^\s*\w*\$ ")
PREFIX = re.compile(r"sudo|env|\w+=.*")
LAUNCHERS = ("mpirun", "srun", "torchrun", "scripts/vm")
FLAG = re.compile(r"(?<![\w-])--?[a-z][a-z-]*")
PATH = re.compile(r"(?<![\w/.-])(?:\./)?"
                  r"((?:build|docs|kmod|libshim|scripts|selftests|uapi)/[\w/.*-]*)")


def simple_commands(sample: str) -> Iterator[list[str]]:
    for line in sample.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(PROMPT.sub("", line), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            words = list(lexer)
        except ValueError:
            # Output and diagrams are indented too, and may have a lone quote.
            words = PROMPT.sub("", line).split()
        command: list[str] = []
        for word in [*words, ";"]:
            if word.strip("();|&"):
                if command or not PREFIX.fullmatch(word):
                    command.append(word)
            elif command:
                yield command
                command = []


@cache
def help_text(*command: str) -> str | None:
    status, text = run(TOOL, *command, "--help")
    return None if status else text


def check_tool(arguments: list[str]) -> Faults:
    command = [word for word in arguments[:1] if word.islower() and not word.startswith("-")]
    text = help_text(*command)
    if text is None:
        yield f"weft has no command '{command[0]}'"
        return
    # A command's other form has a help text of its own, which lists the words that choose it.
    for other in re.findall(r"\(see weft ([\w ]+) --help\)", text):
        other_text = help_text(*other.split()) or ""
        if set(arguments[1:2]) & set(re.findall(r"\w+", other_text)):
            text = other_text
    for word in arguments:
        flag = FLAG.match(word.lstrip("["))
        if flag and flag[0] not in ["--help", *FLAG.findall(text)]:
            yield f"'{' '.join(['weft', *command])}' has no option {flag[0]}"


@cache
def targets(directory: Path) -> set[str]:
    """Asked for a goal that it lacks, make prints its rules and runs none."""
    _, rules = run("make", "-C", directory, "-pqrR", ".no-goal")
    return set(re.findall(r"^(?<!# Not a target:\n)([\w-]+):(?!=)", rules, re.M))


def check_make(arguments: list[str]) -> Faults:
    directory = TOP
    for before, word in zip(["", *arguments], arguments):
        if before == "-C":
            directory = TOP / word
        elif re.fullmatch(r"[a-z][\w-]*", word) and word not in targets(directory):
            yield f"make has no target '{word}'"


def exists(path: str) -> bool:
    """Of what lies in build/, that is known only for the library, the examples and the tests."""
    if not path.startswith("build/"):
        return any(TOP.glob(path.rstrip("/")))
    path = path.removeprefix("build/").rstrip("/")
    if path.startswith(("bin/", "lib/", "include/", "examples/")):
        return any(BUILD.glob(path))
    if path.startswith("selftests/") and path.endswith("_test"):
        return any(TOP.glob(f"selftests/**/{Path(path).name}*")) or (BUILD / path).exists()
    return True


def check_sample(sample: str) -> Faults:
    for program, *arguments in simple_commands(sample):
        if program in LAUNCHERS:
            while arguments and Path(program).name != "weft":
                program, *arguments = arguments
        if program == "weft" or program.endswith("bin/weft"):
            yield from check_tool(arguments)
        elif program == "make":
            yield from check_make(arguments)
    for path in PATH.findall(sample):
        if not exists(path.rstrip(".")):
            yield f"there is no {path}"


def check(page: Page) -> Faults:
    for kind in ("code_block", "code_inline"):
        for where, token in page.find(kind):
            yield from (f"{where}: {fault}" for fault in check_sample(token.content))
