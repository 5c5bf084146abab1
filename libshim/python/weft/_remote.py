# SPDX-License-Identifier: MIT
"""A peer's memory."""

from typing import Any

from . import _convert
from ._buffer import gather
from ._constants import Priority, Rights
from ._handle import Handle
from ._lib import lib
from ._request import Issuer, Request, blocking, nothing, value_of


def _word(value: int, width: int) -> int:
    """Negative numbers become their two's complement."""
    bits = 32 if width == 4 else 64
    if not -(1 << bits - 1) <= value < 1 << bits:
        raise OverflowError(f"{value} does not fit in {bits} bits")
    return value & (1 << bits) - 1


class Remote(Handle):
    """What a grant opens. Offsets count from its start, and len() gives its length.

    With `fence`, a request waits for the endpoint's earlier ones, and fails if one of them does.
    """

    def __init__(self, context: Issuer, cqe: Any, endpoint: int = 0) -> None:
        super().__init__(context, cqe.value)
        self._endpoint = endpoint
        self._length: int = cqe.len

    def __len__(self) -> int:
        return self._length

    def slice(self, offset: int, length: int, rights: Rights | None = None) -> "Remote":
        """A remote for part of this one, which it outlives."""
        return self._context._start(lambda cqe: Remote(self._context, cqe, self._endpoint),
                                    lib.weft_prep_slice, self._handle, offset, length,
                                    rights or 0)._run()

    def read_async(self, buffer: Any, offset: int = 0, *, fence: bool = False,
                   timeout: float | None = None,
                   priority: Priority = Priority.DEFAULT) -> Request[None]:
        """Fill the whole buffer."""
        buf, keep = gather(self._context, buffer, fill=True)
        return self._context._start(nothing, lib.weft_prep_read, self._handle, offset, buf,
                                    keep=keep, timeout=timeout, priority=priority,
                                    flags=lib.WEFT_SQE_FENCE * fence, endpoint=self._endpoint)

    def write_async(self, data: Any, offset: int = 0, *, immediate: int | None = None,
                    fence: bool = False, timeout: float | None = None,
                    priority: Priority = Priority.DEFAULT) -> Request[None]:
        """It completes when the data is there. `immediate` then reaches recv_immediate()."""
        buf, keep = gather(self._context, data)
        prepare, *extra = (lib.weft_prep_write,) if immediate is None else \
            (lib.weft_prep_write_imm, immediate)
        return self._context._start(nothing, prepare, self._handle, offset, buf, *extra,
                                    keep=keep, timeout=timeout, priority=priority,
                                    flags=lib.WEFT_SQE_FENCE * fence, endpoint=self._endpoint)

    def _atomic(self, prepare: Any, offset: int, width: int, values: list[int], fence: bool,
                timeout: float | None, priority: Priority) -> Request[int]:
        return self._context._start(value_of, prepare, self._handle, offset, width,
                                    *(_word(value, width) for value in values), timeout=timeout,
                                    priority=priority, flags=lib.WEFT_SQE_FENCE * fence,
                                    endpoint=self._endpoint)

    def fetch_add_async(self, offset: int, value: int, *, width: int = 8, fence: bool = False,
                        timeout: float | None = None,
                        priority: Priority = Priority.DEFAULT) -> Request[int]:
        """Add to a word of 4 or 8 bytes, and give what it held, unsigned."""
        return self._atomic(lib.weft_prep_fetch_add, offset, width, [value], fence, timeout,
                            priority)

    def swap_async(self, offset: int, value: int, *, width: int = 8, fence: bool = False,
                   timeout: float | None = None,
                   priority: Priority = Priority.DEFAULT) -> Request[int]:
        """Replace a word, and give what it held."""
        return self._atomic(lib.weft_prep_swap, offset, width, [value], fence, timeout, priority)

    def compare_swap_async(self, offset: int, expected: int, value: int, *, width: int = 8,
                           fence: bool = False, timeout: float | None = None,
                           priority: Priority = Priority.DEFAULT) -> Request[int]:
        """Replace a word if it holds `expected`, and give what it held either way."""
        return self._atomic(lib.weft_prep_cas, offset, width, [expected, value], fence, timeout,
                            priority)

    read = blocking(read_async)
    write = blocking(write_async)
    fetch_add = blocking(fetch_add_async)
    swap = blocking(swap_async)
    compare_swap = blocking(compare_swap_async)


class Lease(Remote):
    """Memory allocated in a peer. Closing it frees that."""

    def renew_async(self, duration: float | None = None, *,
                    timeout: float | None = None) -> Request[None]:
        """Make it last this long from now; by default as long as the peer allows."""
        return self._context._start(nothing, lib.weft_prep_renew, self._handle,
                                    _convert.duration(duration), timeout=timeout)

    def hand_back_async(self, tag: int = 0, *, timeout: float | None = None) -> Request[None]:
        """Give it, with its data, to the owner's recv_lease(). This is always fenced."""
        return self._context._start(nothing, lib.weft_prep_hand_back, self._handle, tag,
                                    timeout=timeout, endpoint=self._endpoint)

    renew = blocking(renew_async)
    hand_back = blocking(hand_back_async)
