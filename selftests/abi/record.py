# SPDX-License-Identifier: GPL-2.0
"""Facts about an interface, their record, and how the two may differ."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import changelog
from tree import Tree

Facts = dict[str, str]
HEADING = "# Written by selftests/abi/abi_test --record. See docs/internals/abi.md.\n"


def digest(data: bytes) -> str:
    """Recorded with what a stored input gives, so that it cannot be changed to suit the code."""
    return f"sha256={hashlib.sha256(data).hexdigest()[:8]}"


def only_new(key: str, old: Facts, new: Facts) -> bool:
    return key not in old


def more_words(key: str, old: Facts, new: Facts) -> bool:
    return key not in old or (key in new and set(old[key].split()) <= set(new[key].split()))


def anything(key: str, old: Facts, new: Facts) -> bool:
    return True


@dataclass(frozen=True)
class Guard:
    name: str
    gather: Callable[[Tree], Facts]
    # Whether a fact that has come, gone or changed leaves old programs working
    allows: Callable[[str, Facts, Facts], bool] = only_new
    # What CHANGELOG.md must name to break a fact, or None if stored files depend on the fact
    subject: Callable[[str], str | None] = lambda key: key

    def path(self, tree: Tree) -> Path:
        return tree.top / f"selftests/abi/records/{self.name}.txt"


@dataclass
class Verdict:
    facts: Facts
    breaks: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)  # those that may be recorded


def load(path: Path) -> Facts:
    facts = {}
    for number, line in enumerate(path.read_text().splitlines() if path.exists() else [], 1):
        if line and not line.startswith("#"):
            key, colon, value = line.partition(": ")
            if not colon or key in facts:
                raise ValueError(f"{path}:{number}: expected a new name, ': ' and a value")
            facts[key] = value
    return facts


def save(path: Path, facts: Facts) -> None:
    path.write_text(HEADING + "".join(f"{key}: {value}\n" for key, value in facts.items()))


def objection(guard: Guard, key: str, gone: set[str], named: list[str]) -> str:
    """Why this break may not be recorded, if so. A removal covers the parts of what is removed."""
    subject = guard.subject(key)
    if subject is None:
        return "stored files must read as before"
    wholes = [guard.subject(whole) for whole in gone if key.startswith((f"{whole}.", f"{whole} "))]
    if any(name and changelog.mentions(named, name) for name in (subject, *wholes)):
        return ""
    return f"{changelog.NAME} has no `{subject}` among its breaks"


def judge(guard: Guard, tree: Tree) -> Verdict:
    old, new = load(guard.path(tree)), guard.gather(tree)
    named, gone = changelog.breaks(tree), old.keys() - new.keys()
    verdict = Verdict(new)
    for key in old | new:
        if key not in new:
            text = f"{key} is gone"
        elif key not in old:
            text = f"{key} is new: {new[key]}"
        elif old[key] != new[key]:
            text = f"{key} was {old[key]}, and is {new[key]}"
        else:
            continue
        if not guard.allows(key, old, new) and (why := objection(guard, key, gone, named)):
            verdict.breaks.append(f"{text} ({why})")
        else:
            verdict.changes.append(text)
    return verdict
