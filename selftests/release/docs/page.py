# SPDX-License-Identifier: GPL-2.0
"""A Markdown page, and where the tree and its build are."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

TOP = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("WEFT_BUILD", TOP / "build")).resolve()
TOOL = BUILD / "bin/weft"
LIMIT_S = 120

# What a check yields: a line for each fault
Faults = Iterator[str]


def run(*command: str | Path, stdin: str = "", **env: str) -> tuple[int, str]:
    """The exit status and all output. The caller's settings for weft and make are left out."""
    clean = {name: value for name, value in os.environ.items()
             if not name.startswith(("WEFT_", "MAKE"))}
    done = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, timeout=LIMIT_S, env={**clean, "LC_ALL": "C.UTF-8", **env})
    return done.returncode, done.stdout


def files(*patterns: str) -> list[Path]:
    """This test's own are left out: they hold its planted defects."""
    return sorted(path for pattern in patterns for path in TOP.glob(pattern)
                  if path.is_file() and not path.is_relative_to(Path(__file__).resolve().parent)
                  and "__pycache__" not in path.parts)


class Page:
    def __init__(self, path: Path, text: str | None = None) -> None:
        self.path = path
        self.text = path.read_text() if text is None else text
        self.tokens = MarkdownIt("commonmark").enable("table").parse(self.text)

    def find(self, kind: str) -> Iterator[tuple[str, Token]]:
        """Each block or span of that kind, after the file and line where its block starts."""
        line = 1
        for block in self.tokens:
            line = block.map[0] + 1 if block.map else line
            for token in [block, *(block.children or [])]:
                if token.type == kind:
                    yield f"{self.path.relative_to(TOP)}:{line}", token

    def rows(self) -> Iterator[list[str]]:
        """The source of the cells in the body of each table."""
        cells: list[str] = []
        for token, following in zip(self.tokens, self.tokens[1:]):
            if token.type == "td_open":
                cells.append(following.content)
            elif token.type == "tr_close" and cells:
                yield cells
                cells = []
