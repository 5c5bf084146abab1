# SPDX-License-Identifier: MIT
"""Requests in flight, and the blocking calls that are made of them."""

import errno
import functools
from collections.abc import Callable, Coroutine, Generator
from typing import Any, Generic, ParamSpec, TypeVar

from . import _convert
from ._constants import Priority
from ._error import Error, make_error, status_error
from ._lib import ffi, lib
from ._ring import TAKING, Entry, Ring, put_off

T = TypeVar("T")
P = ParamSpec("P")


@functools.cache
def _async_support() -> Any:
    """Importing asyncio takes longer than all the rest."""
    from . import _aio

    return _aio


def _error_of(cqe: Any) -> Error:
    error = status_error(ffi.addressof(cqe, "status"))
    error.length = cqe.len
    return error


class Request(Generic[T]):
    """An operation that has started. It goes on, and keeps its buffers, even if it is dropped.

    It is also a coroutine: send(), throw() and close() are for asyncio alone.
    """

    def __init__(self, issuer: "Issuer", sqe: Any, keep: object,
                 finish: Callable[[Any], T], endpoint: int = 0) -> None:
        self._issuer = issuer
        self._ring = issuer._ring
        self._finish = finish
        self._results: list[T] = []
        self._steps: dict[object, Coroutine[Any, None, T]] = {}  # of each task that is made of it
        self._withheld: tuple[Any, object, int] | None = None
        if put_off and sqe.opcode in TAKING and _async_support().cancel_is_due():
            # If it started, a task that always finds a message could never be cancelled.
            self._withheld = sqe, (issuer, keep), endpoint
            self._entry = Entry(0, None, 0)
            self._entry.cqe = ffi.new("struct weft_cqe *", {
                "status": {"error": -errno.ECANCELED, "reason": lib.WEFT_R_CANCELLED}})
        else:
            self._entry = self._ring.start(sqe, (issuer, keep), endpoint)

    def done(self) -> bool:
        """Whether wait() would return or raise at once."""
        self._ring.poll()
        return self._entry.cqe is not None

    def cancel(self) -> None:
        """Ask it to end. wait() then says how it did, which may be with success."""
        self._ring.cancel(self._entry)

    def wait(self, timeout: float | None = None) -> T:
        """Return the result, or raise the failure. After a timeout or Ctrl-C it goes on."""
        if not self._ring.wait(self._entry, _convert.deadline(timeout)):
            raise make_error(errno.ETIMEDOUT, f"the request has not completed within {timeout} s, "
                             "and goes on (wait again, or cancel it)")
        if self._entry.cqe.status.error:
            raise self._report()
        with self._ring.lock:
            if not self._results:
                self._results.append(self._finish(self._entry.cqe))
        return self._results[0]

    def __await__(self) -> Generator[Any, None, T]:
        """As wait(), but cancelling the task cancels the request.

        A receive or an accept that succeeds all the same returns its result, and the task
        is cancelled at its next await.
        """
        return self._result().__await__()

    async def _result(self, cancel: object = None) -> T:
        await _async_support().completion(self._ring, self._entry, cancel)
        return self.wait()

    def _step(self, thrown: BaseException | None) -> Any:
        task = _async_support().current_task()
        try:
            if task not in self._steps:
                cancel = _async_support().cancel_in(thrown)
                self._steps[task] = self._result(cancel)
                thrown = None if cancel else thrown
            return self._steps[task].throw(thrown) if thrown else self._steps[task].send(None)
        except BaseException:
            self._steps.pop(task, None)
            raise

    def send(self, value: None) -> Any:
        return self._step(None)

    def throw(self, error: BaseException) -> Any:
        # Only a coroutine hears of a task that is cancelled before it has run.
        return self._step(error)

    def close(self) -> None:
        while self._steps:
            self._steps.popitem()[1].close()

    def _error(self) -> Error | None:
        cqe = self._entry.cqe
        return _error_of(cqe) if cqe is not None and cqe.status.error else None

    def _report(self) -> Error:
        error = _error_of(self._entry.cqe)
        if cause := self._ring.acknowledge(self._entry):
            error.__cause__ = _error_of(cause)
        return error

    def _run(self) -> T:
        try:
            if self._withheld:
                # No cancellation reaches a blocking call.
                self._entry = self._ring.start(*self._withheld)
            return self.wait()
        except BaseException:
            if self._entry.cqe is None and not self._ring.closed:
                self.cancel()
                self._ring.wait(self._entry)
            if self._entry.cqe is not None:
                # The caller has no request to ask, so this exception stands for any failure.
                self._ring.acknowledge(self._entry)
            raise


class Issuer:
    """The part of a context that starts requests."""

    def __init__(self, ring: Ring, timeout: float | None) -> None:
        self._ring = ring
        self.timeout = timeout

    def _start(self, finish: Callable[[Any], T], prepare: Callable[..., None], *operands: Any,
               keep: object = None, timeout: float | None = None,
               priority: Priority = Priority.DEFAULT, flags: int = 0,
               endpoint: int = 0) -> Request[T]:
        """`endpoint` is the one whose fences wait for this request, if any do."""
        sqe = ffi.new("struct weft_sqe *")
        prepare(sqe, *operands)
        sqe.deadline = _convert.deadline(self.timeout if timeout is None else timeout)
        sqe.priority = priority
        sqe.flags = flags
        return Request(self, sqe, (operands, keep), finish, endpoint)

    def _block(self, timeout: float | None, function: Callable[..., int], *args: Any) -> None:
        limit = _convert.milliseconds(self.timeout if timeout is None else timeout, -1)
        self._ring.call_blocking(limit, function, *args)


def blocking(start: Callable[P, Request[T]]) -> Callable[P, T]:
    """The form that waits. If Ctrl-C ends that, the request is cancelled first."""
    @functools.wraps(start)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return start(*args, **kwargs)._run()

    call.__name__ = call.__name__.removesuffix("_async")
    call.__qualname__ = call.__qualname__.removesuffix("_async")
    return call


def nothing(cqe: Any) -> None:
    return None


def length_of(cqe: Any) -> int:
    return int(cqe.len)


def value_of(cqe: Any) -> int:
    return int(cqe.value)
