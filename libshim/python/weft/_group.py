# SPDX-License-Identifier: MIT
"""Groups and their collectives."""

import errno
from collections.abc import Sequence
from typing import Any

from ._buffer import NOTHING, Element, Span, locate
from ._constants import Priority, Reduction
from ._error import make_error
from ._handle import Handle
from ._lib import ffi, lib
from ._request import Issuer, Request, blocking, nothing


def _element(source: Span, target: Span) -> Element:
    if source is NOTHING or target is NOTHING:
        return (target if source is NOTHING else source).element
    if source.element[1:] != target.element[1:]:
        raise TypeError(f"the data has elements of {source.element.name!r}, "
                        f"and its destination of {target.element.name!r}")
    return source.element


class Group(Handle):
    """Ranks that make the same collectives in the same order. Closing it leaves.

    The buffers give the type and the count. Where `out` may be left out, the
    result replaces the data.
    """

    def __init__(self, context: Issuer, group: Any) -> None:
        super().__init__(context, lib.weft_group_handle(group))
        self.rank: int = lib.weft_rank(group)
        self.size: int = lib.weft_size(group)
        # What each rank was before split() or shrink()
        self.parent_ranks: list[int] = [lib.weft_parent_rank(group, r) for r in range(self.size)]
        self._group = group
        context._ring.endings[self._handle] = lambda ctx: lib.weft_leave(group)

    def close(self) -> None:
        """The others still finish the collectives that this rank has finished."""
        ring = self._context._ring
        with ring.lock:
            if self._handle in ring.endings and not ring.closed:
                ring.poll()
                ring.call(ring.endings.pop(self._handle))

    def _derive(self, timeout: float | None, function: Any, *args: int) -> Any:
        def call(ctx: Any) -> int:
            if self._handle not in self._context._ring.endings:
                raise make_error(errno.EBADF, "the group is closed")
            return int(function(self._group, *args, result))

        result = ffi.new("struct weft_group **")
        self._context._block(timeout, call)
        return result[0]

    def split(self, color: int | None, key: int = 0, *,
              timeout: float | None = None) -> "Group | None":
        """Ranks with the same colour form a group, in order of `key`. All ranks call it."""
        part = self._derive(timeout, lib.weft_split,
                            lib.WEFT_NO_COLOR if color is None else color, key)
        return Group(self._context, part) if part else None

    def shrink(self, *, minority: bool = False, timeout: float | None = None) -> "Group":
        """Form a group of the ranks that are left. All of those call it.

        After a partition at most one side succeeds, unless all ranks of another side
        insist with `minority`.
        """
        function = lib.weft_shrink_minority if minority else lib.weft_shrink
        return Group(self._context, self._derive(timeout, function))

    def _spans(self, data: Any, out: Any) -> tuple[Span, Span]:
        target = NOTHING if out is None else locate(self._context, out, fill=True)
        if data is out:
            return target, target
        return NOTHING if data is None else locate(self._context, data), target

    def _start(self, prepare: Any, data: Any, out: Any, op: Reduction | None, root: int | None,
               timeout: float | None, priority: Priority) -> Request[None]:
        source, target = self._spans(data, out)
        element = _element(source, target)
        if op is not None and element.type is None:
            raise TypeError(f"cannot reduce elements of {element.name!r} (weft reduces 8, 32 and "
                            "64-bit integers, and 16, 32 and 64-bit floats)")
        return self._context._start(nothing, prepare, self._handle, source.buf(), target.buf(),
                                    element.type or lib.WEFT_U8,
                                    *(each for each in (op, root) if each is not None),
                                    keep=(source, target), timeout=timeout, priority=priority)

    def barrier_async(self, *, timeout: float | None = None,
                      priority: Priority = Priority.DEFAULT) -> Request[None]:
        """Wait until all ranks have come this far."""
        return self._context._start(nothing, lib.weft_prep_barrier, self._handle, timeout=timeout,
                                    priority=priority)

    def all_reduce_async(self, data: Any, out: Any = None, *, op: Reduction = Reduction.SUM,
                         timeout: float | None = None,
                         priority: Priority = Priority.DEFAULT) -> Request[None]:
        """Combine the ranks' data, element by element, for all."""
        return self._start(lib.weft_prep_all_reduce, data, data if out is None else out, op, None,
                           timeout, priority)

    def reduce_async(self, data: Any, out: Any = None, *, root: int = 0,
                     op: Reduction = Reduction.SUM, timeout: float | None = None,
                     priority: Priority = Priority.DEFAULT) -> Request[None]:
        """Combine the ranks' data, element by element, for the root."""
        out = None if root != self.rank else data if out is None else out
        return self._start(lib.weft_prep_reduce, data, out, op, root, timeout, priority)

    def reduce_scatter_async(self, data: Any, out: Any, *, op: Reduction = Reduction.SUM,
                             timeout: float | None = None,
                             priority: Priority = Priority.DEFAULT) -> Request[None]:
        """Combine a block for each rank, and give each its own."""
        return self._start(lib.weft_prep_reduce_scatter, data, out, op, None, timeout, priority)

    def broadcast_async(self, data: Any, *, root: int = 0, timeout: float | None = None,
                        priority: Priority = Priority.DEFAULT) -> Request[None]:
        """Replace the data with the root's. That must be writable too."""
        return self._start(lib.weft_prep_broadcast, data, data, None, root, timeout, priority)

    def all_gather_async(self, data: Any, out: Any, *, timeout: float | None = None,
                         priority: Priority = Priority.DEFAULT) -> Request[None]:
        """Give every rank the data of each, in order of rank."""
        return self._start(lib.weft_prep_all_gather, data, out, None, None, timeout, priority)

    def gather_async(self, data: Any, out: Any, *, root: int = 0, timeout: float | None = None,
                     priority: Priority = Priority.DEFAULT) -> Request[None]:
        """Give the root the data of each rank. The others' `out` may be None."""
        return self._start(lib.weft_prep_gather, data, out, None, root, timeout, priority)

    def scatter_async(self, data: Any, out: Any, *, root: int = 0, timeout: float | None = None,
                      priority: Priority = Priority.DEFAULT) -> Request[None]:
        """Give each rank one block of the root's data. The others' `data` may be None."""
        return self._start(lib.weft_prep_scatter, data, out, None, root, timeout, priority)

    def all_to_all_async(self, data: Any, out: Any, send_counts: Sequence[int] | None = None,
                         receive_counts: Sequence[int] | None = None, *,
                         timeout: float | None = None,
                         priority: Priority = Priority.DEFAULT) -> Request[None]:
        """Give each rank a block from each: equal ones, or of so many elements."""
        if send_counts is None and receive_counts is None:
            return self._start(lib.weft_prep_all_to_all, data, out, None, None, timeout, priority)
        source, target = self._spans(data, out)
        element = _element(source, target)
        scale = 1 if element.type else element.size
        return self._context._start(nothing, lib.weft_prep_all_to_all_v, self._handle,
                                    source.buf(), self._counts("send", send_counts, scale),
                                    target.buf(), self._counts("receive", receive_counts, scale),
                                    element.type or lib.WEFT_U8, keep=(source, target),
                                    timeout=timeout, priority=priority)

    def _counts(self, kind: str, counts: Sequence[int] | None, scale: int) -> Any:
        if counts is None or len(counts) != self.size or min(counts) < 0:
            raise ValueError(f"{kind}_counts must be {self.size} counts, one for each rank, "
                             f"not {counts}")
        return ffi.new("uint64_t[]", [int(count) * scale for count in counts])

    barrier = blocking(barrier_async)
    all_reduce = blocking(all_reduce_async)
    reduce = blocking(reduce_async)
    reduce_scatter = blocking(reduce_scatter_async)
    broadcast = blocking(broadcast_async)
    all_gather = blocking(all_gather_async)
    gather = blocking(gather_async)
    scatter = blocking(scatter_async)
    all_to_all = blocking(all_to_all_async)
