# SPDX-License-Identifier: GPL-2.0
"""The sources under test, or an altered copy of them, and the programs made from them."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

LIMIT_S = 120


class Trouble(Exception):
    """A guard cannot gather its facts."""


def attempt(*command: str | Path, env: dict[str, str] | None = None,
            stdin: str = "") -> subprocess.CompletedProcess[str]:
    """The caller's WEFT_* variables are left out."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("WEFT_")}
    try:
        return subprocess.run(command, env=clean | (env or {}), input=stdin, text=True,
                              capture_output=True, timeout=LIMIT_S)
    except FileNotFoundError:
        raise Trouble(f"no {command[0]}: 'scripts/deps base i386' installs the tools") from None
    except subprocess.TimeoutExpired as error:
        raise Trouble(str(error)) from None


def run(*command: str | Path, env: dict[str, str] | None = None, stdin: str = "") -> str:
    done = attempt(*command, env=env, stdin=stdin)
    if done.returncode:
        raise Trouble(f"{command[0]} exits with {done.returncode}:\n{done.stderr}")
    return done.stdout


@dataclass(frozen=True)
class Tree:
    top: Path
    build: Path  # of the unaltered sources
    scratch: Path
    altered: frozenset[str] = frozenset()

    def gcc(self, *arguments: str | Path, stdin: str = "") -> str:
        return run("gcc", "-g", "-D_GNU_SOURCE", "-D_FILE_OFFSET_BITS=64", '-DWEFT_VERSION="0"',
                   f"-I{self.top}/uapi", f"-I{self.top}/libshim/include",
                   f"-iquote{self.top}/libshim/src", f"-iquote{self.top}/libshim/cli",
                   *arguments, stdin=stdin)

    def make(self, name: str, *arguments: str | Path, stdin: str = "") -> Path:
        self.gcc("-o", self.scratch / name, *arguments, stdin=stdin)
        return self.scratch / name

    def parts(self, directory: str) -> list[Path]:
        """What to link for a directory of libshim. Only altered sources are compiled again."""
        sources = sorted(self.top.glob(f"libshim/{directory}/**/*.c"))
        return [self.top / path if str(path) in self.altered
                else self.build / "obj" / path.with_suffix(".o")
                for path in (source.relative_to(self.top) for source in sources)]

    def library(self) -> Path:
        if not self.altered:
            return self.build / "lib/libweft.so"
        versions = self.top / "libshim/libweft.map"
        return self.make("libweft.so", "-shared", "-fPIC", *self.parts("src"), "-linih",
                         f"-Wl,-soname,libweft.so.1,--version-script,{versions}")

    def tool(self) -> Path:
        if not self.altered:
            return self.build / "bin/weft"
        return self.make("weft", *self.parts("cli"), *self.parts("src"), "-linih", "-lxxhash")

    def kernel_flags(self) -> list[str]:
        """With these the module's pure files compile on the host."""
        return [f"-I{self.top}/selftests/unit/kmod/include", f"-iquote{self.top}/kmod",
                "-fno-strict-aliasing"]
