# SPDX-License-Identifier: MIT
"""Requests in flight, and the blocking calls that are made of them."""

import errno
import functools
from collections.abc import Callable, Generator
from typing import Any, Generic, ParamSpec, TypeVar

from . import _convert
from ._constants import Priority
from ._error import Error, make_error, status_error
from ._lib import ffi
from ._ring import Ring

T = TypeVar("T")
P = ParamSpec("P")


def _error_of(cqe: Any) -> Error:
    error = status_error(ffi.addressof(cqe, "status"))
    error.length = cqe.len
    return error


class Request(Generic[T]):
    """An operation that has started. It goes on, and keeps its buffers, even if it is dropped."""

    def __init__(self, issuer: "Issuer", sqe: Any, keep: object,
                 finish: Callable[[Any], T], endpoint: int = 0) -> None:
        self._issuer = issuer
        self._ring = issuer._ring
        self._finish = finish
        self._results: list[T] = []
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
        """As wait(), but cancelling the task cancels the request."""
        # Importing asyncio takes longer than all the rest.
        from ._aio import completion

        yield from completion(self._ring, self._entry).__await__()
        return self.wait()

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
