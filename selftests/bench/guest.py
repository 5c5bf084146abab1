# SPDX-License-Identifier: GPL-2.0
"""Runs on both nodes: guest.py DIRECTORY PAIRS ROW... leaves DIRECTORY/ROW.json for each."""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path

from control import Runner, serve
from measure import Measurement
from rows import ROWS


def drive(directory: Path, pairs: int, names: list[str]) -> None:
    runner = Runner()
    for row in ROWS:
        if row.name in names:
            samples = Measurement(runner, row).take(pairs)
            (directory / f"{row.name}.json").write_text(json.dumps(asdict(samples)))
    runner.close()


if __name__ == "__main__":
    if os.environ["RANK"] == "0":
        serve()
    else:
        drive(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
