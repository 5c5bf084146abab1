# SPDX-License-Identifier: MIT
"""One libweft context, shared among threads.

A lock guards all calls into the library, and threads wait without it: see glue.h.
"""

import errno
import itertools
import os
import select
import threading
import time
from collections.abc import Callable
from typing import Any

from ._error import last_error, make_error, status_error
from ._fence import Failures
from ._lib import ffi, lib
from ._worker import Worker

# The requests that take something from a queue
TAKING = {lib.WEFT_OP_RECV, lib.WEFT_OP_RECV_IMM, lib.WEFT_OP_STREAM_RECV, lib.WEFT_OP_RECV_LEASE,
          lib.WEFT_OP_ACCEPT}

# The asyncio tasks whose cancellation waits while they use what such a request has taken
put_off: set[object] = set()


class Entry:
    """A request from its start to its completion."""

    def __init__(self, number: int, keep: object, endpoint: int) -> None:
        self.number = number
        self.endpoint = endpoint  # whose fences wait for it, or zero
        self.keep = keep
        self.cqe: Any = None
        self.callbacks: list[Callable[[], None]] = []


class Ring:
    def __init__(self, ctx: Any, max_requests: int | None) -> None:
        self.fd: int = lib.weft_fd(ctx)
        self.memory: dict[int, object] = {}  # of each region
        self.endings: dict[int, Callable[[Any], object]] = {}  # what must precede weft_exit()
        self.failures: dict[int, Failures] = {}  # of the open endpoints that have had any
        self._ctx = ctx
        self._entries: int = lib.weft_room(ctx)
        # One entry is kept for closing what the others wait on.
        self._limit = max_requests or max(self._entries - 1, 1)
        self._closing = False
        self._numbers = itertools.count(1)
        self._pending: dict[int, Entry] = {}
        self._cqe = ffi.new("struct weft_cqe *")
        self._start_afresh()
        _rings.add(self)

    def _start_afresh(self) -> None:
        self.lock = threading.RLock()
        self._calls = 0  # under way, in the thread that has the lock
        self._workers: set[Worker] = set()
        self._waiters = ffi.new("struct weft_py_waiters *")

    @property
    def closed(self) -> bool:
        return self._closing

    def _open(self) -> Any:
        if self._closing:
            raise make_error(errno.EBADF, "the context is closed")
        return self._ctx

    def call(self, function: Callable[..., Any], *args: Any) -> None:
        with self.lock:
            outer = self._calls
            try:
                self._calls = outer + 1
                if (function(self._open(), *args) or 0) < 0:
                    raise last_error(self._ctx)
            finally:
                self._calls = outer
                if self._closing:
                    self.close()

    def call_blocking(self, timeout_ms: int, function: Callable[..., int], *args: Any) -> None:
        """Other threads are kept waiting meanwhile."""
        def work() -> None:
            self.poll()
            ctx = self._open()
            lib.weft_set_timeout(ctx, timeout_ms)
            if function(ctx, *args) < 0:
                raise last_error(ctx)

        worker = Worker(work, self.lock)
        try:
            self._workers.add(worker)
            worker.run()
        finally:
            # A second Ctrl-C can leave the call under way.
            if not worker.in_call:
                self._workers.discard(worker)
            if self._closing:
                self.close()

    def start(self, sqe: Any, keep: object, endpoint: int) -> Entry:
        with self.lock:
            entry = Entry(next(self._numbers), keep, endpoint)
            sqe.user_data = entry.number
            self._open()
            self._make_room(self._entries if sqe.opcode == lib.WEFT_OP_CLOSE else self._limit)
            try:
                self._pending[entry.number] = entry
                if sqe.flags & lib.WEFT_SQE_FENCE or sqe.opcode == lib.WEFT_OP_HAND_BACK:
                    self._start_fenced(entry, sqe)
                else:
                    self.call(lib.weft_py_start, sqe)
            finally:
                if sqe.user_data:
                    self._pending.pop(entry.number, None)
            return entry

    def _start_fenced(self, entry: Entry, sqe: Any) -> None:
        # A signal handler may reap a failure after the check, and hide it from the module.
        while sqe.user_data:
            seen = self._waiters.changes
            self.poll()
            failures = self.failures.get(entry.endpoint)
            if failures and failures.block_fences():
                self._deliver(entry, ffi.new("struct weft_cqe *", {
                    "user_data": entry.number, "opcode": sqe.opcode,
                    "status": {"error": -errno.ECANCELED, "reason": lib.WEFT_R_FENCE,
                               "outcome": lib.WEFT_NO_EFFECT}}))
                return
            self.call(lib.weft_py_start_fenced, sqe, self._waiters, seen)

    def _note_failure(self, entry: Entry, cqe: Any) -> None:
        if entry.endpoint not in self.failures:
            # If the endpoint is closed, nothing would remove its record.
            if lib.weft_query_endpoint(self._ctx, entry.endpoint,
                                       ffi.new("struct weft_endpoint_arg *")) and \
                    lib.weft_last_status(self._ctx).reason == lib.WEFT_R_HANDLE:
                return
        self.failures.setdefault(entry.endpoint, Failures()).add(entry, cqe)

    def acknowledge(self, entry: Entry) -> Any:
        """The program is being told of its failure. Gives the completion behind a FENCE error."""
        with self.lock:
            failures = self.failures.get(entry.endpoint)
            return failures.seen(entry.cqe) if failures else None

    def _make_room(self, limit: int) -> None:
        """Completions that nobody has asked for yet may be in the way."""
        while len(self._pending) >= limit:
            poller = select.poll()
            poller.register(self.fd, select.POLLIN)
            if not poller.poll(0):
                raise status_error(ffi.new("struct weft_status *", {
                    "error": -errno.EBUSY, "reason": lib.WEFT_R_RING_FULL,
                    "detail": [limit, len(self._pending), 0]}),
                    ffi.new("char[]", b"%d requests are in flight already (wait for one, or give "
                            b"the context a higher max_requests)" % limit))
            self._sleep(self._waiters.changes, 0)
            self.poll()

    def cancel(self, entry: Entry) -> None:
        with self.lock:
            if entry.cqe is None and not self._closing:
                lib.weft_cancel(self._ctx, entry.number)

    def when_done(self, entry: Entry, callback: Callable[[], None]) -> None:
        """It runs under the lock, in whichever thread reaps."""
        with self.lock:
            if entry.cqe is None:
                entry.callbacks.append(callback)
            else:
                callback()

    def poll(self) -> None:
        """Ctrl-C can strike anywhere, so a completion stays in _cqe until it is delivered."""
        cqe = self._cqe
        with self.lock:
            while cqe.user_data or (self._ctx and
                                    lib.weft_py_reap(self._waiters, self._ctx, cqe) > 0):
                # A signal handler may poll too, at any point.
                copy = ffi.new("struct weft_cqe *", cqe[0])
                if entry := self._pending.get(copy.user_data):
                    self._deliver(entry, copy)
                cqe.user_data = 0

    def _deliver(self, entry: Entry, cqe: Any) -> None:
        if entry.endpoint and cqe.status.error and entry.cqe is None:
            self._note_failure(entry, cqe)
        entry.cqe = cqe
        entry.keep = None
        while entry.callbacks:
            entry.callbacks.pop()()
        self._pending.pop(entry.number, None)

    def wait(self, entry: Entry, deadline: int = 0) -> bool:
        while True:
            with self.lock:
                self.poll()
                seen = self._waiters.changes
                if entry.cqe is not None or (deadline and time.monotonic_ns() >= deadline):
                    return entry.cqe is not None
                self._open()
            self._sleep(seen, deadline)

    def _sleep(self, seen: int, deadline: int) -> None:
        failure = lib.weft_py_sleep(self._waiters, seen, self.fd, deadline)
        if failure == errno.EPERM:
            self.call(lib.weft_room)
        if failure not in (0, errno.EINTR, errno.ETIMEDOUT):
            raise make_error(failure, f"cannot wait for a completion: {os.strerror(failure)}")

    def close(self) -> None:
        for worker in self._workers.copy():
            worker.stop()
        with self.lock:
            self._closing = True
            # From a signal handler, inside a call that still uses the context: that one closes it.
            if self._calls or not self._ctx or any(each.in_call for each in self._workers.copy()):
                return
            self._calls = 1
            try:
                if lib.weft_cancel_all(self._ctx) != -errno.EPERM:
                    self._drain()
            finally:
                ctx, self._ctx = self._ctx, None
                lib.weft_exit(ctx)
                self.memory.clear()
                _rings.discard(self)

    def _drain(self) -> None:
        self.poll()
        while self._pending:
            self._sleep(self._waiters.changes, 0)
            self.poll()
        while self.endings:
            self.endings.popitem()[1](self._ctx)


def _after_fork() -> None:
    for ring in _rings:
        ring._start_afresh()


# Peers can reach a ring's buffers until weft_exit(), so it lives until then, whatever Ctrl-C ends.
_rings: set[Ring] = set()
os.register_at_fork(after_in_child=_after_fork)
