# SPDX-License-Identifier: GPL-2.0
"""The keys of the tool's JSON. From its sources, since printing most of them takes the module."""

import re

from record import Facts, Guard
from tree import Tree

SPELLINGS = (
    r'\\"(\w+)\\":',  # in a format
    r'\bprint_(?:list|by_type)\("(\w+)"',
    r'\[WEFT_STAT_\w+\] = "(\w+)"',
)


def gather(tree: Tree) -> Facts:
    text = "".join(path.read_text() for path in tree.top.glob("libshim/cli/**/*.c"))
    keys = {key for spelling in SPELLINGS for key in re.findall(spelling, text)}
    return dict.fromkeys(sorted(keys), "key")


guard = Guard("json", gather)
