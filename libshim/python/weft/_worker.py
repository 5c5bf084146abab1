# SPDX-License-Identifier: MIT
"""A blocking call of libweft, made in a thread that the program's signals do not reach.

Python's handlers lack SA_RESTART, and run only once the call has returned. By then libweft
has given it up, and a collective cannot be made again. So the caller waits in Python
instead, where handlers run at once, and interrupts the call only if one of them raises.
"""

import errno
import threading
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from ._error import make_error
from ._lib import lib

T = TypeVar("T")

# A signal that comes just before a wait does not end it, so the waits of both threads repeat.
REPEAT_SECONDS = 0.02

_current = threading.local()


class Worker:
    """The thread itself holds the context's lock, and so keeps the caller's handlers out."""

    def __init__(self, call: Callable[[], None], lock: Any) -> None:
        self._call, self._lock = call, lock
        self.in_call = False
        self._stopping = False
        # Unlike a condition, these queues may be used by a handler at any point.
        self._jobs: SimpleQueue[Callable[[], Any] | None] = SimpleQueue()  # None ends them
        self._answers: SimpleQueue[Any] = SimpleQueue()
        self._errors: list[BaseException] = []
        self._thread_id = self._signal = 0

    def run(self) -> None:
        thread = threading.Thread(target=self._work, name="weft", daemon=True)
        try:
            # A handler that runs while its thread has the lock cannot pass that on.
            if self._lock._is_owned() or not _started(thread):
                return self._make_call()
            self._serve()
            thread.join()
            if self._errors:
                raise self._errors.pop()
        finally:
            self.stop()

    def stop(self) -> None:
        """Interrupt the call and wait for its end, unless this thread's lock holds that up."""
        self._stopping = True
        self._answers.put(None)
        while self.in_call and not self._lock._is_owned():
            if self._signal:
                lib.weft_py_interrupt(self._thread_id, self._signal)
            time.sleep(REPEAT_SECONDS)

    def _serve(self) -> None:
        while True:
            try:
                job = self._jobs.get(timeout=REPEAT_SECONDS)
            except Empty:
                continue
            if not job:
                return
            self._answers.put(job())

    def _work(self) -> None:
        try:
            self._thread_id = threading.get_native_id()
            self._signal = lib.weft_py_block_signals()
            _current.worker = self
            self._make_call()
        except BaseException as error:
            self._errors.append(error)
        finally:
            self._jobs.put(None)

    def _make_call(self) -> None:
        with self._lock:
            try:
                self.in_call = True
                self._check_stop()
                self._call()
            finally:
                self.in_call = False

    def _check_stop(self) -> None:
        if self._stopping:
            raise make_error(errno.EINTR, "the call was interrupted, since its context is closing")

    def _ask(self, job: Callable[[], Any]) -> Any:
        """The job may use the context."""
        self._lock.release()
        try:
            self._jobs.put(job)
            answer = self._answers.get()
        finally:
            self._lock.acquire()
        self._check_stop()
        return answer


def _started(thread: threading.Thread) -> bool:
    """None starts while the interpreter ends, or in a process at its limit of threads."""
    try:
        thread.start()
    except RuntimeError as error:
        # Any other comes from a signal handler.
        if not str(error).startswith("can't "):
            raise
        return False
    return True


def in_caller(job: Callable[[], T]) -> T:
    """From a callback of libweft: run the program's code in the thread that it called from."""
    worker = getattr(_current, "worker", None)
    result: T = worker._ask(job) if worker else job()
    return result
