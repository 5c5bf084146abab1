# SPDX-License-Identifier: MIT
"""This process's memory: regions, and the grants that open them to peers."""

from typing import Any

from . import _convert
from ._buffer import BYTE, Part, Span
from ._constants import Rights
from ._endpoint import Endpoint
from ._handle import Handle
from ._lib import ffi, lib
from ._request import Issuer, Request


class Grant(Handle):
    """Closing it revokes it: once that returns, nothing more lands."""

    def __init__(self, context: Issuer, handle: int, token: bytes) -> None:
        super().__init__(context, handle)
        self.token = token
        self._revoking: Request[None] | None = None
        # So that peers hear of a revocation, and not of an exit.
        context._ring.endings[handle] = lambda ctx: lib.weft_close(ctx, handle)

    def _close_async(self) -> Request[None]:
        # The handle goes at once, so a second request would not wait for the peers.
        ring = self._context._ring
        with ring.lock:
            if not self._revoking:
                self._revoking = super()._close_async()
                ring.endings.pop(self._handle, None)
            return self._revoking

    def close_async(self) -> Request[None]:
        """Revoking waits for the peers that have imported the grant."""
        return self._close_async()


class Region(Handle, Part):
    """Pinned memory. It serves as a buffer, and so do its slices, which count in bytes."""

    def __init__(self, context: Issuer, handle: int, memory: Span, rights: Rights) -> None:
        Handle.__init__(self, context, handle)
        Part.__init__(self, memory._replace(address=0, region=handle, owner=context,
                                            writable=Rights.WRITE in rights))
        self.rights = rights
        context._ring.memory[handle] = memory

    def grant(self, rights: Rights | None = None, *, offset: int = 0, length: int | None = None,
              name: str | None = None, endpoint: Endpoint | None = None,
              expires: float | None = None) -> Grant:
        """Let peers reach it; by default all of it, with all its rights.

        They get there by the grant's token, or by its name. With `endpoint` only
        that one can, and after `expires` seconds none.
        """
        if endpoint and endpoint._context is not self._context:
            raise ValueError("the endpoint belongs to another context")
        spelt = ffi.NULL if name is None else ffi.new("char[]", _convert.string(name))
        window = ffi.new("struct weft_window *", {
            "size": ffi.sizeof("struct weft_window"),
            "region": self._handle,
            "offset": offset,
            "len": max(len(self) - offset, 0) if length is None else length,
            "rights": self.rights if rights is None else rights,
            "endpoint": endpoint._handle if endpoint else 0,
            "expires": _convert.deadline(expires),
            "name": spelt,
        })
        handle, token = ffi.new("weft_handle *"), ffi.new("struct weft_token *")
        with self._context._ring.lock:
            self._context._ring.call(lib.weft_grant_window, window, handle, token)
            return Grant(self._context, handle[0], ffi.buffer(token)[:])


class ReturnedLease(Region):
    """Memory that a peer has leased, filled and handed back.

    Its `data` stays valid for as long as anything refers to it, also after close().
    """

    def __init__(self, context: Issuer, cqe: Any) -> None:
        lease = ffi.new("struct weft_lease *")
        context._ring.call(lib.weft_map_lease, cqe, lease)
        mapping = ffi.gc(lease.data, lambda data: lib.weft_py_unmap(data, lease.len))
        super().__init__(context, lease.region, Span(0, lease.len, 0, BYTE, True, None), Rights.ALL)
        self.data = memoryview(ffi.buffer(mapping, lease.len))
        self.source = Endpoint(context, lease.source)
        self.tag: int = lease.tag
