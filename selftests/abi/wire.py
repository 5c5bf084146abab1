# SPDX-License-Identifier: GPL-2.0
"""The protocol's constants and layouts. They may change, but not unnoticed."""

import headers
from record import Facts, Guard, anything
from tree import Tree


def gather(tree: Tree) -> Facts:
    link = headers.describe(tree, '#include "wire/wire.h"\n', tree.kernel_flags())
    group = headers.describe(tree, '#include "group/rank_addr.h"\n', [], ("rank_addr", "hello"))
    return headers.beyond_uapi(tree, link) | group


guard = Guard("wire", gather, anything)
