# SPDX-License-Identifier: GPL-2.0
"""The results in Markdown, as docs/reference/performance.md has them."""

import math

from programs import LEAST_SHARE
from report import CAVEAT, Result, describe_method, quartiles, ratio
from rows import ROWS

COLUMNS = ["Name", "Work", "Unit", "weft", "Peer", "Which", "Advantage", "Quartiles"]
# What readers call a peer whose variant's name has this in it
PEERS = {"Open MPI": "Open MPI", "ucx_perftest": "UCX", "urgent_verbs": "libibverbs",
         "plain loop": "A plain loop"}


def figure(value: float) -> str:
    """Three digits, or all of the whole ones. The JSON has only two decimals."""
    decimals = 2 - math.floor(math.log10(max(float(f"{value:.3g}"), 1)))
    return f"{value:,.{max(decimals, 0)}f}"


def peer(result: Result) -> str:
    for part, name in PEERS.items():
        if part in result.peer_name:
            return name
    program = result.peer_name.split()[0]
    return f"`{program}`" if program.startswith("ib_") else program


def line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |\n"


def grid(columns: list[str], rows: list[list[str]]) -> str:
    return line(columns) + "|---" * len(columns) + "|\n" + "".join(map(line, rows))


def table(results: list[Result]) -> str:
    work = {row.name: row.work for row in ROWS}
    return grid(COLUMNS, [
        [f"`{result.name}`", work[result.name], result.unit, figure(result.weft),
         figure(result.peer), peer(result), f"**{ratio(result.advantage)}**", quartiles(result)]
        for result in results])


def page(results: list[Result]) -> str:
    """The table, and what must be said beside it."""
    notes = [describe_method(results)]
    for result in results:
        if result.tcp:
            notes.append(f"`{result.name}`: over plain TCP, Open MPI takes {figure(result.tcp)} "
                         f"{result.unit}.")
        if result.starved_pairs:
            notes.append(f"`{result.name}`: weft's stream kept less than {LEAST_SHARE} of its "
                         f"rate in {len(result.starved_pairs)} of {result.pairs} pairs.")
    return f"**{CAVEAT}**\n\n{table(results)}\n" + "".join(f"- {note}\n" for note in notes)
