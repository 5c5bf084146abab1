# SPDX-License-Identifier: MIT
"""Waiting under asyncio: the loop watches the context's file while a task awaits a request."""

import asyncio
import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ._lib import lib
from ._ring import TAKING, Entry, Ring, put_off


@dataclass
class Watch:
    fd: int  # a copy, which stays valid if the context is closed meanwhile
    users: int = 0


@dataclass
class Cancel:
    """Not the exception, whose traceback would make a cycle that keeps a dropped request."""

    args: tuple[Any, ...]


_watches: dict[tuple[asyncio.AbstractEventLoop, Ring], Watch] = {}


@contextlib.contextmanager
def _watching(loop: asyncio.AbstractEventLoop, ring: Ring) -> Iterator[None]:
    watch = _watches.get((loop, ring))
    if not watch:
        watch = _watches[loop, ring] = Watch(os.dup(ring.fd))
        loop.add_reader(watch.fd, ring.poll)
    watch.users += 1
    try:
        yield
    finally:
        watch.users -= 1
        if not watch.users:
            del _watches[loop, ring]
            loop.remove_reader(watch.fd)
            os.close(watch.fd)


async def _until_done(ring: Ring, entry: Entry, cancel: Cancel | None) -> Cancel | None:
    """The buffer is the caller's again only on completion, however often the task is cancelled."""
    loop, done = asyncio.get_running_loop(), asyncio.Event()

    def wake() -> None:
        # The loop may have been closed.
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(done.set)

    with _watching(loop, ring):
        ring.when_done(entry, wake)
        while not done.is_set():
            if cancel:
                ring.cancel(entry)
            try:
                await done.wait()
            except asyncio.CancelledError as error:
                cancel = Cancel(error.args)
    return cancel


def _has_taken(cqe: Any) -> bool:
    """Whether the request holds something that no later one could get."""
    if cqe.status.error:
        return bool(cqe.opcode == lib.WEFT_OP_STREAM_RECV and cqe.len)
    return cqe.opcode in TAKING


def _still_cancelled(task: "asyncio.Task[Any]") -> bool:
    """asyncio.timeout() takes its cancellation back as its block ends."""
    return not hasattr(task, "cancelling") or bool(task.cancelling())


def _put_off(cancel: Cancel) -> None:
    """Cancel the task again at its next await, unless it has ended by then."""
    def again() -> None:
        put_off.discard(task)
        if not task.done() and _still_cancelled(task):
            if hasattr(task, "uncancel"):
                task.uncancel()
            task.cancel(*cancel.args[:1])

    task = current_task()
    put_off.add(task)
    task.get_loop().call_soon(again)


def current_task() -> "asyncio.Task[Any]":
    task = asyncio.current_task()
    if not task:
        raise RuntimeError("a request can be awaited only in a task")
    return task


def cancel_is_due() -> bool:
    """Whether the calling task has a cancellation that was put off."""
    try:
        task = current_task()
    except RuntimeError:
        return False
    return task in put_off and _still_cancelled(task)


def cancel_in(thrown: BaseException | None) -> Cancel | None:
    return Cancel(thrown.args) if isinstance(thrown, asyncio.CancelledError) else None


async def completion(ring: Ring, entry: Entry, cancel: Cancel | None = None) -> None:
    """With `cancel`, the task has been cancelled already."""
    if entry.cqe is None:
        cancel = await _until_done(ring, entry, cancel)
    elif not cancel:
        try:
            # A task whose requests are always ready must not starve the others.
            await asyncio.sleep(0)
        except asyncio.CancelledError as error:
            cancel = Cancel(error.args)
    if cancel and not _has_taken(entry.cqe):
        raise asyncio.CancelledError(*cancel.args)
    if cancel:
        _put_off(cancel)
