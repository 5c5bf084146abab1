# SPDX-License-Identifier: GPL-2.0
"""Each relative link leads to a file, and each anchor to a heading."""

import re
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from page import Faults, Page


def anchors(page: Page) -> set[str]:
    """As GitHub makes them: a heading that comes again gets a number."""
    slugs: Counter[str] = Counter()
    for token, following in zip(page.tokens, page.tokens[1:]):
        if token.type == "heading_open":
            title = "".join(span.content for span in following.children or [])
            slugs[re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")] += 1
    return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}


@cache
def anchors_at(path: Path) -> set[str]:
    return anchors(Page(path)) if path.suffix == ".md" else set()


def check(page: Page) -> Faults:
    for kind, attribute in (("link_open", "href"), ("image", "src")):
        for where, token in page.find(kind):
            link = urlsplit(str(token.attrs[attribute]))
            target = page.path.parent / unquote(link.path)
            if link.scheme:
                continue
            if not target.exists():
                yield f"{where}: there is no {link.path}"
            elif link.fragment and link.fragment not in (
                    anchors_at(target) if link.path else anchors(page)):
                yield f"{where}: {link.path or 'this page'} has no heading #{link.fragment}"
