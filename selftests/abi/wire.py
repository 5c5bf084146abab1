# SPDX-License-Identifier: GPL-2.0
"""The protocol's constants and layouts. They may change, but not unnoticed."""

import headers
from record import Facts, Guard, anything
from tree import Tree


def gather(tree: Tree) -> Facts:
    link = headers.describe(tree, '#include "link/wire.h"\n', tree.kernel_flags())
    cards = headers.describe(tree, '#include "card.h"\n', [f"-iquote{tree.top}/libshim/src"],
                             ("card", "hello"))
    return headers.beyond_uapi(tree, link) | cards


guard = Guard("wire", gather, anything)
