# SPDX-License-Identifier: GPL-2.0
"""The tool's commands and options, asked of the tool. Each run ends at --help, or before."""

import re
from pathlib import Path

from record import Facts, Guard
from tree import Tree, attempt, run


def listed(help_text: str) -> list[str]:
    """The names that start the indented lines."""
    rows = re.findall(r"^  ([a-z][\w-]*(?:, [\w-]+)*) ", help_text, re.MULTILINE)
    return [name for row in rows for name in row.split(", ")]


def collective_words(tool: Path) -> Facts:
    """Those words of the help that the tool takes as a collective, a type or an operator."""
    plain = run(tool, "bench", "--help")
    text = attempt(tool, "bench", "allreduce", "--help").stdout
    words = sorted(set(re.findall(r"\b[a-z]\w+", text)))
    facts = {f"weft bench {word}": "collective" for word in words
             if run(tool, "bench", word, "--help") != plain}
    for option in ("--type", "--op"):
        facts |= {f"weft bench allreduce {option} {word}": "value" for word in words
                  if not attempt(tool, "bench", "allreduce", option, word, "--help").returncode}
    return facts


def gather(tree: Tree) -> Facts:
    tool = tree.tool()
    spy = tree.make("options.so", "-shared", "-fPIC", tree.top / "selftests/abi/options.c")
    facts = {f"weft {option}": "no value" for option in ("-h", "--help", "--version")
             if not attempt(tool, option).returncode}
    for command in [*listed(run(tool, "--help")), "bench allreduce"]:
        facts[f"weft {command}"] = "command"
        for line in run(tool, *command.split(), "--help",
                        env={"LD_PRELOAD": str(spy)}).splitlines():
            option, _, takes = line.partition(": ")
            facts[f"weft {command} {option}"] = takes
    facts |= {f"weft bench HOST:SERVICE {name}": "benchmark"
              for name in listed(run(tool, "bench", "--help"))}
    return facts | collective_words(tool)


def subject(key: str) -> str:
    """A command with its name, and otherwise the option, the value or the benchmark."""
    words = key.split()
    return key if len(words) == 2 else words[-1]


guard = Guard("tool", gather, subject=subject)
