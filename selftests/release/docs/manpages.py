# SPDX-License-Identifier: GPL-2.0
"""The man pages are complete, lead to each other, and suit groff and mandb."""

import re
from pathlib import Path

from page import BUILD, TOOL, Faults, run


def pages(root: Path) -> list[Path]:
    found = sorted(root.glob("man?/*"))
    if not found:
        raise FileNotFoundError(f"no pages in {root}: 'make -C libshim/man' builds them")
    return found


def cover_the_library(root: Path) -> Faults:
    _, symbols = run("nm", "-D", "--defined-only", BUILD / "lib/libweft.so")
    exported = set(re.findall(r" T (\w+)", symbols))
    described = {path.stem for path in pages(root) if path.suffix == ".3"}
    index = (root / "man7/weft.7").read_text()
    yield from (f"{name} has no page" for name in sorted(exported - described))
    yield from (f"{name} has a page, and is not exported" for name in sorted(described - exported))
    yield from (f"weft(7) does not list {name}" for name in sorted(exported)
                if rf"\fB{name}\fR(3)" not in index)


def cover_the_tool(root: Path) -> Faults:
    text = (root / "man1/weft.1").read_text().replace(r"\-", "-")
    for command in re.findall(r"^  (\w+)  ", run(TOOL, "--help")[1], re.M):
        for word in [f".SS weft {command}", *re.findall(r"--[\w-]+", run(TOOL, command, "-h")[1])]:
            if word not in text:
                yield f"weft(1) lacks '{word}'"


def lead_to_each_other(root: Path) -> Faults:
    for path in pages(root):
        for name, section in re.findall(r"\\fB(weft\w*)\\fR\((\d\w*)\)", path.read_text()):
            if not (root / f"man{section[0]}/{name}.{section}").exists():
                yield f"{path.name} leads to {name}({section}), which is not there"


def render_without_warnings(root: Path) -> Faults:
    status, output = run("groff", "-man", "-Tutf8", "-ww", "-z", *pages(root))
    if status or output:
        yield f"groff exits with {status}, and says:\n{output}"


def have_name_lines(root: Path) -> Faults:
    _, output = run("lexgrog", *pages(root))
    for path in pages(root):
        if f'{path}: "{path.stem} - ' not in output:
            yield f"lexgrog finds no NAME line in {path.name}"
