# SPDX-License-Identifier: GPL-2.0
"""The results as SVG: for each row a bar from 1 to its advantage, on a log axis."""

import math
from html import escape

from report import CAVEAT, Result, describe_method, ratio
from table import peer

# Mid-tones, which stand out from white and from black alike. A style for dark pages would
# follow the browser's setting, and not the page's.
INK, WIN, LOSS = "#787878", "#2b7bd6", "#c25a0c"
WIDTH, LEFT, RIGHT = 780, 210, 640
TOP, PITCH = 64, 22


class Axis:
    """From one power of two to another, with 1 well inside."""

    def __init__(self, results: list[Result]) -> None:
        values = [0.5, 2, *(value for result in results for value in (result.low, result.high))]
        self.least = math.floor(math.log2(min(values)))
        self.most = math.ceil(math.log2(max(values)))

    def x(self, value: float) -> float:
        share = (math.log2(value) - self.least) / (self.most - self.least)
        return round(LEFT + share * (RIGHT - LEFT), 1)


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = INK) -> str:
    style = f' text-anchor="{anchor}"' * (anchor != "start") + f' fill="{colour}"' * (colour != INK)
    return f'<text x="{x:g}" y="{y:g}"{style}>{escape(words, quote=False)}</text>'


def bar(start: float, end: float, y: float, colour: str) -> str:
    return (f'<rect class="bar" x="{min(start, end):g}" y="{y - 7:g}" '
            f'width="{abs(end - start):.1f}" height="14" fill="{colour}" fill-opacity=".45"/>')


def whisker(low: float, high: float, y: float, colour: str) -> str:
    return (f'<path class="quartiles" d="M{low:g} {y:g}H{high:g}m0 -4v8M{low:g} {y - 4:g}v8" '
            f'fill="none" stroke="{colour}" stroke-width="1.5"/>')


def frame(axis: Axis, bottom: int) -> list[str]:
    parts = [text(0, 16, "weft's speed as a multiple of the peer's, on a log scale"),
             text(axis.x(1) - 8, TOP - 26, "weft is slower", "end", LOSS),
             text(axis.x(1) + 8, TOP - 26, "weft is faster", "start", WIN),
             text(WIDTH - 58, TOP - 26, "Advantage", "end")]
    for power in range(axis.least, axis.most + 1):
        x = axis.x(2 ** power)
        parts.append(f'<path d="M{x:g} {TOP - 3}V{bottom}" stroke="{INK}" '
                     f'stroke-opacity="{0.25 if power else 1}"/>')
        # Long labels would touch.
        if power >= -4 or power % 2 == 0:
            label = f"1/{2 ** -power}" if power < 0 else f"{2 ** power}"
            parts.append(text(x, TOP - 8, label, "middle"))
    return parts


def row(axis: Axis, result: Result, y: float) -> str:
    colour = WIN if result.advantage >= 1 else LOSS
    return "".join([
        f'<g id="{result.name}">', text(0, y + 4, result.name),
        text(104, y + 4, peer(result).strip("`")),
        bar(axis.x(1), axis.x(result.advantage), y, colour),
        whisker(axis.x(result.low), axis.x(result.high), y, colour),
        text(WIDTH - 58, y + 4, ratio(result.advantage), "end", colour), "</g>"])


def legend(results: list[Result], y: int) -> list[str]:
    return [whisker(2, 26, y, INK), text(32, y + 4, "quartiles"),
            text(LEFT, y + 4, describe_method(results)),
            f'<g font-weight="bold">{text(0, y + 26, CAVEAT)}</g>']


def draw(results: list[Result]) -> str:
    axis, bottom = Axis(results), TOP + PITCH * len(results)
    height = bottom + 56
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH + 16}" height="{height}" '
        f'viewBox="-8 0 {WIDTH + 16} {height}" role="img" font-family="sans-serif" '
        f'font-size="13" fill="{INK}">',
        "<title>weft's advantage over its peers</title>",
        *frame(axis, bottom),
        *(row(axis, result, TOP + PITCH * (index + 0.5)) for index, result in enumerate(results)),
        *legend(results, bottom + 20), "</svg>\n"])
