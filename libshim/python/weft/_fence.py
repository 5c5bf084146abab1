# SPDX-License-Identifier: MIT
"""The failures that have left the completion ring, but have not reached the program.

The module fails a fenced request while an earlier failure is unread. Any wait here reads
all completions, so the package goes on from there, until the failure has been raised.
"""

import weakref
from typing import Any

from ._lib import lib

FIRST_SWEEP = 16


class Failures:
    """Of one endpoint and its remotes. Requests are known by their numbers, which ascend.

    Ctrl-C or a signal handler can strike between any two steps, so each may be repeated.
    """

    def __init__(self) -> None:
        self._unseen: dict[int, tuple[weakref.ref[Any], Any]] = {}  # entry and completion
        self._sweep_at = FIRST_SWEEP
        # The failure of a dropped request cannot be raised, so a later FENCE error stands for it.
        self._last_dropped = 0
        self._last_told = 0
        self._dropped_cause: Any = None

    def add(self, entry: object, cqe: Any) -> None:
        self._unseen[cqe.user_data] = weakref.ref(entry), cqe
        if len(self._unseen) >= self._sweep_at:
            self._sweep()
            self._sweep_at = 2 * len(self._unseen) + FIRST_SWEEP

    def _sweep(self) -> None:
        for number, (entry, cqe) in self._unseen.copy().items():
            if entry() is None:
                self._last_dropped = max(self._last_dropped, number)
                if cqe.status.reason != lib.WEFT_R_FENCE and number > self._last_told:
                    self._dropped_cause = self._dropped_cause or cqe
                self._unseen.pop(number, None)

    def block_fences(self) -> bool:
        if any(entry() is not None for entry, _ in self._unseen.copy().values()):
            return True
        self._sweep()
        return self._last_dropped > self._last_told

    def seen(self, cqe: Any) -> Any:
        """For a FENCE error, gives the completion of a failure that caused it, if one is known."""
        self._unseen.pop(cqe.user_data, None)
        if cqe.status.reason != lib.WEFT_R_FENCE:
            return None
        causes = [self._dropped_cause, *(each for _, each in self._unseen.copy().values())]
        self._last_told = max(self._last_told, cqe.user_data)
        if causes[0] and causes[0].user_data < self._last_told:
            self._dropped_cause = None
        return next((each for each in causes if each and each.user_data < cqe.user_data
                     and each.status.reason != lib.WEFT_R_FENCE), None)
