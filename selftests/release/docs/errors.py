# SPDX-License-Identifier: GPL-2.0
"""The page on errors has every failure, with the errno that the code gives it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from page import TOP, Faults, Page, files

STRING = r'"((?:[^"\\]|\\.)*)"'
FAILURE = re.compile(rf'\bweft_(?:fail_text|config_fail)\(([^";{{]*)((?:{STRING}\s*|PRI\w+\s*)+)')


@dataclass
class Failure:
    """One that the library words itself. The errno is empty if it is another call's."""
    sentence: str
    errno: str
    reason: str


def reasons() -> dict[str, str]:
    """Each with its errno. Those past the module's table share the one that it falls back on."""
    status = (TOP / "kmod/base/status.c").read_text()
    table = dict(re.findall(r"\[(WEFT_R_\w+)\] = (\w+)", status))
    fallback, = re.findall(r"weft_errnos\[reason\] : -(\w+);", status)
    names = re.findall(r"^\t(WEFT_R_\w+) =", (TOP / "uapi/linux/weft.h").read_text(), re.M)
    return {name: table.get(name, fallback) for name in names if name != "WEFT_R_WC_LAST"}


def failures() -> Iterator[Failure]:
    for path in files("libshim/src/*/*.c"):
        for arguments, strings, _ in FAILURE.findall(path.read_text()):
            errno = re.search(r",\s*-(E\w+),", arguments)
            reason = re.search(r"WEFT_OK|WEFT_R_\w+", arguments)
            yield Failure("".join(re.findall(STRING, strings)), errno[1] if errno else "",
                          reason[0] if reason else "")


def errno_in(cell: str) -> str:
    return cell.strip("`") if cell.startswith("`") else ""


def check_reasons(rows: list[list[str]]) -> Faults:
    code = reasons()
    listed = [(row[0].strip("`"), errno_in(row[1])) for row in rows]
    for name, errno in listed:
        if errno != code.get(name):
            yield f"{name} has {errno} on the page, and {code.get(name)} in the module"
    for name in sorted(code.keys() - dict(listed).keys()):
        yield f"{name} has no row"


def check_library(rows: list[list[str]]) -> Faults:
    code, errnos = list(failures()), reasons()
    listed = [(words, errno_in(row[1])) for row in rows for words in row[0].split("`")[1::2]]
    for words, errno in listed:
        if not any(words in failure.sentence and errno == failure.errno for failure in code):
            yield f"the library has no failure that says '{words}' with {errno or 'any errno'}"
    for failure in code:
        # The row of its reason serves, unless it has none or goes with another errno.
        if failure.reason == "WEFT_OK" or \
                failure.errno and failure.errno != errnos.get(failure.reason, failure.errno):
            if not any(words in failure.sentence and errno == failure.errno
                       for words, errno in listed):
                yield f"'{failure.sentence}' has no row with {failure.errno or 'any errno'}"


def check(page: Page) -> Faults:
    rows = list(page.rows())
    yield from (f"{row[0]} lacks an errno, a cause or a cure" for row in rows if not all(row))
    yield from check_reasons([row for row in rows if row[0].startswith("`WEFT_R_")])
    yield from check_library([row for row in rows if not row[0].startswith("`WEFT_R_")])
