# SPDX-License-Identifier: GPL-2.0
"""Each fenced block is an excerpt of a tested file, or is itself built or run."""

import re
import tempfile
from functools import cache
from pathlib import Path
from textwrap import dedent

from page import BUILD, TOOL, Faults, Page, files, run

PYTHON = ("libshim/python/examples/**/*.py",)
OTHERS = ("libshim/examples/*.c", "selftests/**/*")
# A fragment becomes the body of main(), and may use these without declaring them.
FRAME = """\
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <weft.h>
struct weft *ctx;
weft_handle endpoint, region, remote;
const char *text;
float *floats;
size_t len, count;
int main(void)
{
#line 1
%s
}
"""


@cache
def sources(patterns: tuple[str, ...]) -> list[list[str]]:
    return [path.read_text(errors="replace").splitlines() for path in files(*patterns)]


def is_excerpt(sample: str, patterns: tuple[str, ...]) -> bool:
    """Of whole lines. The indent may differ, but by the same for all of them."""
    sample = dedent(sample).strip("\n")
    first, *rest = sample.split("\n")
    return any(dedent("\n".join(lines[at:at + 1 + len(rest)])) == sample
               for lines in sources(patterns)
               for at, line in enumerate(lines) if line.strip() == first.strip())


def build_c(sample: str) -> tuple[int, str]:
    program = sample if re.search(r"^int main\(", sample, re.M) else FRAME % sample
    with tempfile.TemporaryDirectory() as where:
        return run("gcc", "-std=gnu11", "-Wall", "-Wextra", "-Werror", f"-I{BUILD}/include", "-xc",
                   "-", f"-L{BUILD}/lib", "-lweft", "-o", Path(where, "sample"), stdin=program)


def read_ini(sample: str) -> tuple[int, str]:
    with tempfile.NamedTemporaryFile("w") as file:
        print(sample, file=file, flush=True)
        return run(TOOL, "config", WEFT_CONFIG=file.name)


def check(page: Page) -> Faults:
    for where, block in page.find("fence"):
        kind = block.info.strip()
        if not block.content.strip():
            yield f"{where}: the block is empty"
        elif kind == "python":
            if not is_excerpt(block.content, PYTHON):
                yield f"{where}: the block is no excerpt of {PYTHON[0]}"
        elif kind not in ("c", "ini", "sh"):
            yield f"{where}: a block of kind '{kind}' cannot be checked: use c, python, ini or sh"
        elif is_excerpt(block.content, OTHERS):
            continue
        elif kind == "sh":
            yield f"{where}: the block is no excerpt of a test: indent it, if no test can run it"
        else:
            status, output = (build_c if kind == "c" else read_ini)(block.content)
            if status:
                yield f"{where}: the block is no excerpt, and fails by itself:\n{output}"
