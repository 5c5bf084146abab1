# SPDX-License-Identifier: MIT
"""Requests as torch.distributed wants to see them."""

import atexit
import contextlib
import itertools
import math
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import torch
from torch._C._distributed_c10d import Work as TorchWork

from .. import Error, Request
from ._bootstrap import Failure
from ._team import Team

# The C++ side of older PyTorch holds a collective's work without keeping its Python side alive.
# So each stays here until it is asked about; of those that never are, only the newest few.
_unclaimed: dict["Work", None] = {}
MOST_UNCLAIMED = 16

_waiters: dict[threading.Thread, "Work"] = {}
_numbers = itertools.count()
MOST_UNREPORTED = 1024


def _forget_oldest() -> None:
    for work in list(_unclaimed)[:-MOST_UNCLAIMED]:
        if not work.is_completed():
            break


class Work(TorchWork):  # type: ignore[misc]
    """The module does the work. A thread is needed only to complete a future."""

    def __init__(self, owner: object, team: Team, what: str, requests: list[Request[Any]],
                 outputs: list[Any], after: list[Callable[[], object]]) -> None:
        super().__init__()
        self._owner = owner  # whose end would end the team
        self._team, self._what = team, what
        self._peer: int | None = None
        self._requests, self._outputs, self._after = requests, outputs, after
        self._lock = threading.Lock()
        self._future: Any = None
        self._number = next(_numbers)
        self._reported = False  # to the program, or left for the next barrier to report
        self._enrol()

    def _enrol(self) -> None:
        _unclaimed[self] = None
        _forget_oldest()

    def _settle(self, seconds: float) -> bool:
        """Whether all requests are complete."""
        end = time.monotonic() + seconds
        for request in self._requests:
            with contextlib.suppress(Error):
                request.wait(max(end - time.monotonic(), 0))
        _forget_oldest()
        return self.is_completed()

    def _see_through(self) -> None:
        self._settle(math.inf)

    def _finish(self) -> bool:
        if not all(request.done() for request in self._requests):
            return False
        with self._lock:
            if failure := self._failure():
                self._keep_for_barrier(failure)
            elif self._after:
                # The outputs may have been made in that mode, by another thread.
                with torch.inference_mode():
                    for step in self._after:
                        step()
                self._after = []
        return True

    def _keep_for_barrier(self, failure: RuntimeError) -> None:
        if not self._reported and len(self._team.unreported) < MOST_UNREPORTED:
            self._team.unreported[self._number] = str(failure)
            self._reported = True

    def _mark_reported(self) -> None:
        with self._lock:
            self._reported = True
            self._team.unreported.pop(self._number, None)

    def is_completed(self) -> bool:
        if done := self._finish():
            _unclaimed.pop(self, None)
        return done

    def exception(self) -> RuntimeError | None:
        if failure := self._failure():
            self._mark_reported()
        return failure

    def _failure(self) -> RuntimeError | None:
        for request in self._requests:
            if error := request._error():
                failure = self._team.explain(self._what, error, self._peer)
                failure.__cause__ = error
                return failure
        return None

    def is_success(self) -> bool:
        return self.exception() is None

    def wait(self, timeout: timedelta | None = None) -> bool:
        if not timeout:
            self._see_through()
        elif not self._settle(timeout.total_seconds()):
            raise Failure(f"weft: {self._what} has not completed within {timeout}, and goes on")
        if failure := self.exception():
            raise failure
        return True

    def result(self) -> list[Any]:
        self.wait()
        return self._outputs

    def get_future(self) -> Any:
        with self._lock:
            if self._future is not None:
                return self._future
            # Only an exception out of a callback is one that C++ sees.
            trigger = torch.futures.Future()
            self._future = trigger.then(lambda _: self.result())
        self._mark_reported()
        _unclaimed.pop(self, None)
        # One for each, since callbacks may wait for other futures.
        thread = threading.Thread(target=self._fulfil, args=(trigger,), name="weft", daemon=True)
        _waiters[thread] = self
        thread.start()
        return self._future

    def _fulfil(self, trigger: Any) -> None:
        try:
            self._see_through()
        finally:
            trigger.set_result(None)
            del _waiters[threading.current_thread()]


class Barrier(Work):
    """After it the outputs of all earlier collectives are there, so it fails if they are not."""

    def __init__(self, owner: object, team: Team, what: str, requests: list[Request[Any]]) -> None:
        self._earlier = [work for work in list(_unclaimed) + list(_waiters.values())
                         if work._team is team]
        self._inherited = ""
        super().__init__(owner, team, what, requests, [], [])

    def _flush(self) -> None:
        for work in self._earlier:
            work._finish()
        self._earlier = []
        for number in sorted(self._team.unreported):
            if number < self._number and (failure := self._team.unreported.pop(number, None)):
                self._inherited = self._inherited or failure

    def _finish(self) -> bool:
        if not all(request.done() for request in self._requests):
            return False
        with self._lock:
            self._flush()
        return super()._finish()

    def _failure(self) -> RuntimeError | None:
        return super()._failure() or (Failure(self._inherited) if self._inherited else None)


class Transfer(Work):
    """A send or a receive. As with gloo, the group's timeout runs only while it is waited for."""

    def __init__(self, *args: Any, peer: int | None) -> None:
        super().__init__(*args)
        self._peer = peer
        self._late = False

    def _enrol(self) -> None:
        """It may be pending for long, and C++ makes none."""

    def _see_through(self) -> None:
        if not self._settle(self._team.timeout):
            self._late = True
            self._requests[0].cancel()
            super()._see_through()

    def _keep_for_barrier(self, failure: RuntimeError) -> None:
        """A barrier says nothing of sends and receives."""

    def _failure(self) -> RuntimeError | None:
        if self._late and self._requests[0]._error():
            return Failure(f"weft: {self._team.describe(self._what, self._peer)} failed: "
                           f"it timed out after {self._team.timeout:g} s")
        return super()._failure()

    def _source_rank(self) -> int:
        self.wait()
        return self._team.rank_of(self._requests[0].wait().source)

    source_rank = _source_rank


@atexit.register
def _end_waiters() -> None:
    """A thread that is inside PyTorch when the interpreter ends aborts the process."""
    for thread, work in list(_waiters.items()):
        for request in work._requests:
            request.cancel()
        if thread.is_alive():
            thread.join()
