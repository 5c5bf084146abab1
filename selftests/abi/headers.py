# SPDX-License-Identifier: GPL-2.0
"""Layouts, enumerators and constants, as the compiler has them for 64 and for 32 bits.

A structure is recorded as its size, and a member as OFFSET+SIZE and its type.
"""

import re

from corpus import Corpus
from record import Facts, Guard
from tree import Tree

NARROW = "; in 32 bits "
# The 64-bit asm/ headers serve both.
WIDTHS = (["-m64"], ["-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"])
# For a macro that takes arguments. No two of its digits are the same.
ARGUMENT = "0x0123456789abcdefULL"
NO_CONSTANTS = ("WEFT_INLINE", "WEFT_VERSION", "WEFT_NR_FRAME_TYPES")
UAPI = "#include <linux/weft.h>\n"
# Of the types to describe, and in capitals of the constants
Prefixes = tuple[str, ...]


def is_constant(name: str, prefixes: Prefixes) -> bool:
    return name.startswith(tuple(map(str.upper, prefixes))) and name not in NO_CONSTANTS


def macros(tree: Tree, source: str, flags: list[str], prefixes: Prefixes) -> dict[str, str]:
    """For each, an expression that gives its value."""
    found = re.findall(r"^#define (\w+)(\(.*?\))? (\S.*)$",
                       tree.gcc(*flags, "-dM", "-E", "-xc", "-", stdin=source), re.MULTILINE)
    return {name: name + re.sub(r"\w+", ARGUMENT, parameters)
            for name, parameters, _ in sorted(found) if is_constant(name, prefixes)}


def number(text: str) -> str:
    return hex(int(text) % 2**64) if abs(int(text)) > 0xffff else text


def describe(tree: Tree, source: str, flags: list[str], prefixes: Prefixes = ("weft_",)) -> Facts:
    # An enumerator carries each macro's value into the debug information.
    source += "".join(f"enum macro_{name} {{ value_{name} = {expression} }};\n"
                      for name, expression in macros(tree, source, flags, prefixes).items())
    corpus = Corpus(tree.make("types.so", *flags, "-shared", "-nostdlib", "-fPIC",
                              "-fno-eliminate-unused-debug-types", "-xc", "-",
                              stdin=source + "void anchor(void) {}\n"), "--load-all-types")
    facts = {}
    for kind in sorted(corpus.types.values(), key=lambda kind: (kind.tag, kind.get("name", ""))):
        name = kind.get("name", "")
        for item in kind.iterfind("enumerator"):
            label = item.attrib["name"].removeprefix("value_")
            if is_constant(label, prefixes):
                facts[label] = number(item.attrib["value"])
        if not name.startswith(prefixes):
            continue
        if kind.tag == "typedef-decl":
            facts[f"typedef {name}"] = corpus.spell(corpus.target(kind))
        elif kind.tag == "enum-decl":
            facts[f"enum {name}"] = str(corpus.size(kind))
        elif kind.tag in ("class-decl", "union-decl") and len(kind):
            facts[name] = str(corpus.size(kind))
            for member, offset, inner in corpus.members(kind):
                facts[f"{name}.{member}"] = f"{offset}+{corpus.size(inner)} {corpus.spell(inner)}"
    return facts


def both_widths(tree: Tree, source: str) -> Facts:
    wide, narrow = (describe(tree, source, flags) for flags in WIDTHS)
    return {key: wide[key] if wide.get(key) == narrow.get(key) else
            wide.get(key, "absent") + NARROW + narrow.get(key, "absent") for key in wide | narrow}


def beyond_uapi(tree: Tree, facts: Facts) -> Facts:
    names = set(re.findall(r"\w+", tree.gcc("-dD", "-E", "-xc", "-", stdin=UAPI)))
    return {key: value for key, value in facts.items() if subject(key) not in names}


def span(value: str) -> set[int]:
    offset, size = map(int, value.split()[0].split("+"))
    return set(range(offset, offset + size))


def size_first(name: str, facts: Facts) -> bool:
    return (facts.get(f"{name}.size") == "0+4 u32" or
            bool(re.fullmatch(r"0\+\d+ weft_arg", facts.get(f"{name}.arg", ""))))


def grows(key: str, old: Facts, new: Facts) -> bool:
    name, _, member = key.partition(".")
    if name not in old:
        return True
    if not member:
        return key in new and size_first(name, old) and int(new[key]) >= int(old[key])
    if key in old:
        return member.startswith("reserved") or old[key] == new.get(key)
    # Old programs need not have zeroed their padding, so no new member may lie there.
    padding = set(range(int(old[name]))).difference(
        *(span(value) for other, value in old.items() if other.startswith(f"{name}.")))
    return not span(new[key]) & padding


def allows(key: str, old: Facts, new: Facts) -> bool:
    def width(facts: Facts, index: int) -> Facts:
        return {name: value.split(NARROW)[index] for name, value in facts.items()}

    return all(grows(key, width(old, index), width(new, index)) for index in (0, -1))


def subject(key: str) -> str:
    """A constant, a type, or the structure that a member is in."""
    return key.split()[-1].partition(".")[0]


uapi = Guard("uapi", lambda tree: both_widths(tree, UAPI), allows, subject)
library = Guard("headers", lambda tree: beyond_uapi(tree, both_widths(tree, "#include <weft.h>\n")),
                allows, subject)
