# SPDX-License-Identifier: GPL-2.0
"""Each name of weft's, or of rdma-core's, that a page mentions exists."""

import configparser
import re
from fnmatch import filter as matching
from functools import cache
from pathlib import Path

from page import TOOL, Faults, Page, files, run

OURS = r"\b(?:weft|WEFT)_[\w*]+"
THEIRS = r"\b(?:(?:ibv|rdma)_\w+(?=\()|(?:IBV|RDMA)_\w+)"
SOURCES = ("Makefile", "*.py", "uapi/**/*", "kmod/**/*", "libshim/**/*", "scripts/**/*",
           "selftests/**/*")
RDMA_CORE = ("infiniband/verbs.h", "rdma/rdma_cma.h")


def variables() -> set[str]:
    """No source spells these out: they are made of the settings' keys."""
    settings = configparser.ConfigParser()
    settings.read_string(run(TOOL, "config", WEFT_CONFIG="/dev/null")[1])
    return {f"weft_{section}_{key}".replace("weft_context_", "weft_").upper()
            for section in settings.sections() for key in settings[section]}


@cache
def known() -> set[str]:
    paths = [*files(*SOURCES), *(Path("/usr/include", header) for header in RDMA_CORE)]
    return variables().union(*(re.findall(r"\w+", path.read_text(errors="replace"))
                               for path in paths if path.suffix != ".md"))


def check(page: Page) -> Faults:
    for kind in ("text", "code_inline", "code_block", "fence"):
        for where, token in page.find(kind):
            for name in re.findall(f"{OURS}|{THEIRS}", token.content):
                # One that ends in an underscore is a prefix.
                if name not in known() and not matching(known(), re.sub("_$", "_*", name)):
                    yield f"{where}: no header or source has {name}"
