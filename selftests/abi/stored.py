# SPDX-License-Identifier: GPL-2.0
"""What the module's parsers make of the tokens and blobs in stored/*.hex."""

import re

from record import Facts, Guard, digest
from tree import Tree, Trouble, run


def samples(tree: Tree) -> dict[str, bytes]:
    """Each is 'KIND NAME:' and its bytes, which may go on over indented lines."""
    found = {}
    for path in sorted(tree.top.glob("selftests/abi/stored/*.hex")):
        for entry in re.split(r"\n+(?=\S)", re.sub(r"#.*", "", path.read_text()).strip()):
            parts = re.fullmatch(r"([a-z]+ \S+):((?:\s*[0-9a-f]{2})+)", entry)
            if not parts or parts[1] in found:
                raise Trouble(f"{path.name}: expected a new 'KIND NAME:' and bytes: {entry[:40]}")
            found[parts[1]] = bytes.fromhex(parts[2])
    return found


def gather(tree: Tree) -> Facts:
    sources = ("selftests/abi/decode.c", "kmod/wire/check.c", "selftests/fuzz/parsers/status.c")
    decoder = tree.make("decode", *tree.kernel_flags(), *(tree.top / name for name in sources))
    facts, stored = {}, samples(tree)
    output = run(decoder, stdin="".join(f"{name.split()[0]} {data.hex()}\n"
                                        for name, data in stored.items()))
    for (name, data), fields in zip(stored.items(), output.splitlines(), strict=True):
        if fields.endswith(" refused"):
            raise Trouble(f"{name} is refused")
        facts[name] = digest(data) + fields
    return facts


def allows(key: str, old: Facts, new: Facts) -> bool:
    """A sample may come to have more fields, after those recorded."""
    return key not in old or new.get(key, "").startswith(f"{old[key]} ")


guard = Guard("stored", gather, allows, subject=lambda key: None)
