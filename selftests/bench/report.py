# SPDX-License-Identifier: GPL-2.0
"""From samples to the tables and the JSON."""

from dataclasses import dataclass, field
from statistics import median, quantiles

from rows import Row, Setting


@dataclass
class Samples:
    """What the guests measured for one row."""

    name: str
    peer_name: str = ""
    weft: list[float] = field(default_factory=list)
    peer: list[float] = field(default_factory=list)
    tcp_name: str = ""
    tcp: list[float] = field(default_factory=list)
    # Each variant's figures from the warm-up; none if it was left out.
    variants: dict[str, list[float]] = field(default_factory=dict)
    # The peer's runs that gave no figure, and why.
    discarded: list[str] = field(default_factory=list)
    failure: str = ""


@dataclass(frozen=True)
class Result:
    """One object of bench.json."""

    name: str
    unit: str
    weft: float
    peer: float
    peer_name: str
    advantage: float
    low: float
    high: float
    target: float
    pairs: int
    variants: dict[str, list[float]]
    discarded: list[str]
    setting: str
    tcp: float | None
    tcp_name: str | None


def summarize(row: Row, samples: Samples) -> Result:
    ratios = [row.advantage(ours, theirs) for ours, theirs in zip(samples.weft, samples.peer)]
    low, middle, high = quantiles(ratios, method="inclusive") if len(ratios) > 1 else ratios * 3
    return Result(row.name, row.unit, round(median(samples.weft), 2),
                  round(median(samples.peer), 2), samples.peer_name, round(middle, 3),
                  round(low, 3), round(high, 3), row.target, len(ratios), samples.variants,
                  samples.discarded, row.setting.value,
                  round(median(samples.tcp), 2) if samples.tcp else None, samples.tcp_name or None)


def print_variants(result: Result) -> None:
    print(f"{result.name}: the peer's variants in the warm-up, {result.unit}")
    for name, figures in result.variants.items():
        mark = "*" if name in (result.peer_name, result.tcp_name) else " "
        shown = " ".join(f"{figure:9.1f}" for figure in figures) or " left out"
        print(f"  {mark} {name:72} {shown}")
    for failure in result.discarded:
        print(f"    discarded: {failure}")


def print_table(results: list[Result], kernel: str) -> None:
    print(f"\n{'name':13} {'unit':5} {'weft':>9} {'peer':>9} {'advantage':>9} {'quartiles':>11} "
          f"{'target':>6} {'met':3} {'TCP':>9}  peer")
    for result in results:
        quartiles = f"{result.low:.2f}-{result.high:.2f}"
        met = "yes" if result.advantage >= result.target else "no"
        tcp = f"{result.tcp:.1f}" if result.tcp else ""
        print(f"{result.name:13} {result.unit:5} {result.weft:9.1f} {result.peer:9.1f} "
              f"{result.advantage:9.2f} {quartiles:>11} {result.target:6g} {met:3} {tcp:>9}  "
              f"{result.peer_name}")
    print(f"\nMedians over {results[0].pairs} pairs of runs, on kernel {kernel}.")
    for setting in dict.fromkeys(result.setting for result in results):
        names = ", ".join(result.name for result in results if result.setting == setting)
        print(f"On {setting}: {names}.")
    if any(result.tcp for result in results):
        print("TCP is Open MPI over plain TCP, with no target.")
    if any(result.setting != Setting.HOST.value for result in results):
        print("The nodes have emulated CPUs and a software NIC: they say nothing about hardware.")
