# SPDX-License-Identifier: MIT
"""For pip: the extension, with libweft built into it. The module is installed apart."""

import re
import runpy
from pathlib import Path

from setuptools import Extension, setup  # type: ignore

VERSION = re.findall(r"^VERSION := (.*)", Path("libshim/common.mk").read_text(), re.MULTILINE)[0]
BINDING = Path("build/pip/lib.c")

bind = runpy.run_path("libshim/python/bind.py")
BINDING.parent.mkdir(parents=True, exist_ok=True)
bind["write"](str(BINDING))
setup(version=VERSION, ext_modules=[Extension(
    "weft._lib",
    sources=[str(path) for path in (BINDING, *sorted(Path("libshim/src").glob("*/*.c")))],
    include_dirs=["libshim/src", *(str(path) for path in bind["INCLUDES"])],
    define_macros=[("_GNU_SOURCE", "1"), ("_FILE_OFFSET_BITS", "64"),
                   ("WEFT_VERSION", f'"{VERSION}"')],
    extra_compile_args=["-std=gnu11", "-fvisibility=hidden"],
    libraries=["inih"],
    py_limited_api=True)])
