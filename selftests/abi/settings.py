# SPDX-License-Identifier: GPL-2.0
"""What each setting takes, and what libweft reads from the files in stored/."""

from pathlib import Path

from record import Facts, Guard, digest, more_words
from tree import Tree, Trouble, run


def pairs(output: str) -> Facts:
    return {key: value for key, _, value in (line.partition(": ") for line in output.splitlines())}


def read(reader: Path, path: Path) -> Facts:
    if path.suffix == ".key":
        return pairs(run(reader, "key", path))
    if path.suffix == ".conf":
        return pairs(run(reader, "values", env={"WEFT_CONFIG": str(path)}))
    lines = (line.partition("=") for line in path.read_text().splitlines())
    return pairs(run(reader, "values", env={name: value for name, _, value in lines}))


def gather(tree: Tree) -> Facts:
    reader = tree.make("read_settings", tree.top / "selftests/abi/read_settings.c",
                       *tree.parts("src"), "-linih")
    facts = pairs(run(reader, "table"))
    variables = {key: name for name, key in facts.items() if name.startswith("WEFT_")}
    for suffix in (".conf", ".env", ".key"):
        needed = set() if suffix == ".key" else set(variables)
        for path in sorted(tree.top.glob(f"selftests/abi/stored/*{suffix}")):
            values = read(reader, path)
            if "refused" in values:
                raise Trouble(f"{path.name} no longer opens: {values['refused']}")
            facts[path.name] = digest(path.read_bytes())
            facts |= {f"{path.name} {variables[key] if suffix == '.env' else key}": value
                      for key, value in values.items()}
            needed = needed - set(values)
        if needed:
            raise Trouble(f"no {suffix} file in selftests/abi/stored sets "
                          f"{', '.join(sorted(needed))}: add one")
    return facts


def allows(key: str, old: Facts, new: Facts) -> bool:
    if key.endswith(" range") and key in old and key in new:
        (least, most), (now_least, now_most) = (map(int, f[key].split()) for f in (old, new))
        return now_least <= least and now_most >= most
    return key not in old or (" " not in key and more_words(key, old, new))


def subject(key: str) -> str | None:
    """Only a variable or a module parameter may break. All else is part of the stored formats."""
    name = key.split()[-1]
    return name if name.startswith("WEFT_") or key.startswith("parameter ") else None


guard = Guard("settings", gather, allows, subject)
