# SPDX-License-Identifier: GPL-2.0
"""The shared library's name, and the version and type of each symbol that it exports."""

import re

from corpus import Corpus
from record import Facts, Guard
from tree import Tree, Trouble

DEBIAN = "scripts/package/debian/libweft1.symbols"


def gather(tree: Tree) -> Facts:
    corpus = Corpus(tree.library(), "--exported-interfaces-only")
    types = {}
    for item in corpus.root.iterfind(".//*[@elf-symbol-id]"):
        kind = item if item.tag == "function-decl" else corpus.target(item)
        types[item.attrib["elf-symbol-id"].replace("@@", "@")] = corpus.spell(kind)
    facts = {"soname": corpus.root.get("soname", "none")}
    for symbol in corpus.root.iter("elf-symbol"):
        name = f"{symbol.get('name')}@{symbol.get('version', '')}"
        if name not in types:
            raise Trouble(f"libweft has no debug information on {name}: build it with -g")
        facts[name] = types[name]
    packaged = re.findall(r"\(symver\)(\S+)", (tree.top / DEBIAN).read_text())
    if missing := nodes(facts) - set(packaged):
        raise Trouble(f"{DEBIAN} has no line for {', '.join(sorted(missing))}")
    return facts


def nodes(facts: Facts) -> set[str]:
    return {key.partition("@")[2] for key in facts if "@" in key}


guard = Guard("symbols", gather, subject=lambda key: key.partition("@")[0])
