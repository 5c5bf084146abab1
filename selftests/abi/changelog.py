# SPDX-License-Identifier: GPL-2.0
"""The breaks that CHANGELOG.md announces for the newest release."""

import re

from tree import Tree

NAME = "CHANGELOG.md"


def breaks(tree: Tree) -> list[str]:
    """What stands in backquotes under '### Breaks', in the first '## ' section."""
    path = tree.top / NAME
    text = re.sub(r"(?ms)^ *```.*?^ *```", "", path.read_text() if path.exists() else "")
    releases = re.split(r"(?m)^## ", text)[1:]
    parts = re.split(r"(?m)^### ", releases[0])[1:] if releases else []
    return [" ".join(span.split()) for part in parts if part.lower().startswith("break")
            for span in re.findall(r"`([^`]+)`", part)]


def mentions(spans: list[str], name: str) -> bool:
    return any(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", span) for span in spans)
