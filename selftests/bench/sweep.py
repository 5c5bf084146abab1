# SPDX-License-Identifier: GPL-2.0
"""weft alone, size by size, to find where a change of protocol or algorithm costs too much."""

import math
import re
from dataclasses import asdict, dataclass, field
from statistics import median
from typing import Any

from control import Runner, read
from programs import LATENCY, TOP, Program, WeftAllreduce, WeftPingPong
from rows import MIB
from table import figure, grid

SIZES = [8, 32, 128, *(1 << power for power in range(9, 25))]
SECONDS = 0.25
# Runs spread too widely for a finer sieve.
CLIFF = 1.5
# More than the headers and a ballot, which go inline too
HEADERS = 128
FLOAT = 4
RANKS = 2
TITLES = {"message": "Messages between regions: half a round trip",
          "allreduce": "All-reduce of float32 on two ranks, between plain pointers"}

# The last size on one side, the first on the other, and what begins there
Switch = tuple[int, int, str]


@dataclass
class Point:
    work: str
    size: int
    switch: str = ""  # what is new since the size before
    times: list[float] = field(default_factory=list)


def from_source(path: str, before: str) -> int:
    """Read there, so that the sizes follow when the module is tuned."""
    found = re.search(rf"{before}\s+\(?(?:SZ_)?(\d+)([KM]?)U?(?: << (\d+))?\)?\s*(,|/\*|$)",
                      (TOP / "kmod" / path).read_text(), re.MULTILINE)
    if not found:
        raise ValueError(f"kmod/{path} has no plain number after '{before}'")
    return int(found[1]) << {"": 0, "K": 10, "M": 20}[found[2]] << int(found[3] or 0)


def constant(path: str, name: str) -> int:
    return from_source(path, f"#define WEFT_{name}")


def switches() -> dict[str, list[Switch]]:
    inline = from_source("link/quirks/table.c", r"RDMA_DRIVER_RXE,[^}]*\.max_inline =")
    eager, burst, chunk, cts = (constant("wire/wire.h", f"MAX_{name}")
                                for name in ("EAGER", "FIRST_BURST", "CHUNK", "CTS_LEN"))
    piggyback, least, most, channels = (
        constant("coll/plan/plan.h", name)
        for name in ("LARGE_PIGGYBACK", "MIN_XFER", "MAX_XFER", "CHANNELS"))
    payload = eager - constant("coll/plan/agree_hdr.h", "AGREE_HDR_SIZE")
    at_once = channels * RANKS * most
    return {
        "message": [(inline - HEADERS, inline, "not inline"), (eager, eager + 1, "a first burst"),
                    (burst, burst + 1, "a CTS"),
                    (chunk, chunk + 1, "more than the largest chunk"),
                    (cts, cts + 1, "a second CTS")],
        "allreduce": [(inline - HEADERS, inline, "not inline"),
                      (payload - FLOAT, payload, "a second message in the agreement"),
                      (piggyback, piggyback + FLOAT, "a ring after the agreement"),
                      *((count * RANKS * least - FLOAT, count * RANKS * least, f"{count} segments")
                        for count in range(2, channels + 1)),
                      (at_once, at_once + FLOAT, "more segments than channels")],
    }


def plan() -> list[Point]:
    points = []
    for work, its in switches().items():
        for size in sorted({*SIZES, *(size for switch in its for size in switch[:2])}):
            points.append(Point(work, size, ", ".join(new for _, at, new in its if at == size)))
    return points


def run_once(runner: Runner, point: Point) -> float:
    program: Program = WeftPingPong("msg_lat", False, point.size, SECONDS)
    if point.work == "allreduce":
        program = WeftAllreduce("allreduce", False, point.size, False)
    # Only the all-reduce goes by a count. Roughly, it takes 1 ms, and 1 s for 15 MiB.
    operations = math.ceil(SECONDS / (1e-3 + point.size / (15 * MIB)))
    return read(program, runner.run(program.job(operations), None)[0], LATENCY)


def take(runner: Runner, pairs: int) -> list[dict[str, Any]]:
    """Up and down in turn, so that a slow spell of the host does not hit one size each time."""
    points, passes = plan(), math.ceil(pairs / 3)
    for index in range(passes):
        for point in points[::-1] if index % 2 else points:
            point.times.append(run_once(runner, point))
            print(f"sweep: pass {index + 1} of {passes}: {point.work}, {point.size} B: "
                  f"{point.times[-1]:.0f} us", flush=True)
    return [asdict(point) for point in points]


def excess(slow: list[float], fast: list[float]) -> float:
    """The ratio of the medians, unless the runs overlap."""
    return median(slow) / median(fast) if min(slow) > max(fast) else 1


def cliff(before: Point, point: Point) -> str:
    """More bytes may take longer in proportion, but no longer than that, and no less."""
    allowed = [time * point.size / before.size for time in before.times]
    if (step := excess(point.times, allowed)) >= CLIFF:
        return f"**CLIFF**: {step:.1f} times as long for each byte"
    if (step := excess(before.times, point.times)) >= CLIFF:
        return f"**CLIFF**: the size before takes {step:.1f} times as long"
    return ""


def section(title: str, points: list[Point]) -> str:
    rows = [[f"{point.size:>10,}", f"{figure(median(point.times)):>9}",
             f"{figure(min(point.times))}-{figure(max(point.times))}".rjust(19),
             "; ".join(filter(None, [point.switch, cliff(before, point)]))]
            for before, point in zip([points[0], *points], points)]
    return f"{title}\n\n" + grid(["Bytes", "Median, us", "Range", "From here on"], rows)


def page(taken: list[dict[str, Any]]) -> str:
    points = [Point(**each) for each in taken]
    return "\n".join(section(title, [point for point in points if point.work == work])
                     for work, title in TITLES.items())
