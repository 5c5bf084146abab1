# SPDX-License-Identifier: MIT
"""Connections, and what travels over them."""

import ipaddress
from dataclasses import dataclass
from typing import Any

from . import _convert
from ._buffer import gather
from ._constants import Priority
from ._error import Error
from ._handle import Handle
from ._lib import ffi, lib
from ._remote import Lease, Remote
from ._request import Issuer, Request, blocking, length_of, nothing

ALL_BITS = 2**64 - 1
FIRST_GUESS = 4096


@dataclass(frozen=True)
class Message:
    source: "Endpoint"
    tag: int
    length: int  # now in the buffer; for a probe, of the message
    full_length: int  # more, if it was truncated


@dataclass(frozen=True)
class Immediate:
    source: "Endpoint"
    value: int
    length: int  # of the write


def _match(tag: int | None, mask: int) -> tuple[int, int]:
    return (0, 0) if tag is None else (tag, mask)


class Source:
    """Receiving: from one endpoint or, on a context, from any."""

    def _source(self) -> tuple[Issuer, int]:
        raise NotImplementedError

    def _message(self, cqe: Any) -> Message:
        return Message(Endpoint(self._source()[0], cqe.source), cqe.tag, cqe.len,
                       cqe.extra if cqe.flags & lib.WEFT_CQE_TRUNCATED else cqe.len)

    def recv_async(self, buffer: Any, tag: int | None = None, *, mask: int = ALL_BITS,
                   truncate: bool = False, nowait: bool = False,
                   timeout: float | None = None) -> Request[Message]:
        """Take the oldest message whose tag agrees in the bits of `mask`; with no tag, any.

        One that is too long for the buffer raises and stays, unless `truncate` is set.
        """
        context, source = self._source()
        buf, keep = gather(context, buffer, fill=True)
        return context._start(self._message, lib.weft_prep_recv_tag, source, buf,
                              *_match(tag, mask), keep=keep, timeout=timeout,
                              flags=lib.WEFT_SQE_TRUNCATE * truncate | lib.WEFT_SQE_NOWAIT * nowait)

    def probe_async(self, tag: int | None = None, *, mask: int = ALL_BITS, nowait: bool = False,
                    timeout: float | None = None) -> Request[Message]:
        """Describe the message that recv() would take, and leave it."""
        context, source = self._source()
        return context._start(self._message, lib.weft_prep_probe_tag, source, *_match(tag, mask),
                              timeout=timeout, flags=lib.WEFT_SQE_NOWAIT * nowait)

    def recv_immediate_async(self, *, nowait: bool = False,
                             timeout: float | None = None) -> Request[Immediate]:
        """Learn of a peer's write that had `immediate` set. Its data is there by then."""
        context, source = self._source()
        return context._start(
            lambda cqe: Immediate(Endpoint(context, cqe.source), cqe.value, cqe.len),
            lib.weft_prep_recv_imm, source, timeout=timeout, flags=lib.WEFT_SQE_NOWAIT * nowait)

    recv = blocking(recv_async)
    probe = blocking(probe_async)
    recv_immediate = blocking(recv_immediate_async)

    def recv_bytes(self, tag: int | None = None, *, mask: int = ALL_BITS, limit: int = 1 << 30,
                   timeout: float | None = None) -> bytes:
        """As recv(), for a message of any length up to `limit`. This costs a copy."""
        size = min(FIRST_GUESS, limit)
        while True:
            buffer = memoryview(bytearray(size))
            try:
                return bytes(buffer[:self.recv(buffer, tag, mask=mask, timeout=timeout).length])
            except Error as error:
                if error.reason != "TOO_SMALL" or error.detail[0] > limit:
                    raise
                size = error.detail[0]


class Endpoint(Handle, Source):
    """A connection to another context."""

    def _source(self) -> tuple[Issuer, int]:
        return self._context, self._handle

    def _query(self) -> Any:
        info = ffi.new("struct weft_endpoint_arg *")
        self._context._ring.call(lib.weft_query_endpoint, self._handle, info)
        return info

    @property
    def peer(self) -> str:
        """The other node's IP address."""
        info = self._query()
        address = ipaddress.IPv6Address(bytes(info.peer.ip))
        return str(address.ipv4_mapped or address)

    def _credentials(self) -> tuple[int, int]:
        uid, pid = ffi.new("uint32_t *"), ffi.new("uint32_t *")
        self._context._ring.call(lib.weft_peer_credentials, self._handle, uid, pid)
        return uid[0], pid[0]

    @property
    def peer_uid(self) -> int:
        """The effective user that opened the other context. The peer's module vouches for it."""
        return self._credentials()[0]

    @property
    def peer_pid(self) -> int | None:
        """The other process, on the same-node path and if this PID namespace can see it."""
        return self._credentials()[1] or None

    @property
    def local(self) -> bool:
        """Whether it takes the same-node path, and no RDMA device."""
        return bool(self._query().path == lib.WEFT_PATH_LOCAL)

    def stats(self) -> dict[str, Any]:
        """The members of struct weft_stats, with times in nanoseconds."""
        info = ffi.new("struct weft_stats_arg *",
                       {"scope": lib.WEFT_SCOPE_ENDPOINT, "endpoint": self._handle})
        self._context._ring.call(lib.weft_query_stats, info)
        return _convert.statistics(info.stats)

    def send_async(self, data: Any, tag: int = 0, *, sync: bool = False, fence: bool = False,
                   timeout: float | None = None,
                   priority: Priority = Priority.DEFAULT) -> Request[None]:
        """A long message waits for its receive. With `sync`, so does a short one.

        With `fence`, it waits for the endpoint's earlier requests, and fails if one of them does.
        """
        buf, keep = gather(self._context, data)
        return self._context._start(nothing, lib.weft_prep_send_tag, self._handle, buf, tag,
                                    keep=keep, timeout=timeout, priority=priority,
                                    flags=lib.WEFT_SQE_SYNC * sync | lib.WEFT_SQE_FENCE * fence,
                                    endpoint=self._handle)

    def stream_send_async(self, data: Any, *, timeout: float | None = None,
                          priority: Priority = Priority.DEFAULT) -> Request[None]:
        """Append all of it to the byte stream, which runs apart from the messages."""
        buf, keep = gather(self._context, data)
        return self._context._start(nothing, lib.weft_prep_stream_send, self._handle, buf,
                                    keep=keep, timeout=timeout, priority=priority,
                                    endpoint=self._handle)

    def stream_recv_async(self, buffer: Any, *, waitall: bool = False, nowait: bool = False,
                          timeout: float | None = None) -> Request[int]:
        """Give how many bytes came: none once the peer has shut down."""
        buf, keep = gather(self._context, buffer, fill=True)
        return self._context._start(
            length_of, lib.weft_prep_stream_recv, self._handle, buf, keep=keep, timeout=timeout,
            flags=lib.WEFT_SQE_WAITALL * waitall | lib.WEFT_SQE_NOWAIT * nowait)

    def shutdown_async(self, *, timeout: float | None = None) -> Request[None]:
        """End this side's stream, behind what it has sent."""
        return self._context._start(nothing, lib.weft_prep_shutdown, self._handle, timeout=timeout,
                                    endpoint=self._handle)

    def watch_async(self, *, timeout: float | None = None) -> Request[None]:
        """Wait for the endpoint to end, and raise the cause."""
        return self._context._start(nothing, lib.weft_prep_watch, self._handle, timeout=timeout)

    def _remote(self, cqe: Any) -> Remote:
        return Remote(self._context, cqe, self._handle)

    def import_token_async(self, token: bytes, *, timeout: float | None = None) -> Request[Remote]:
        """Open a grant of the peer, by its token."""
        return self._context._start(self._remote, lib.weft_prep_import, self._handle,
                                    _convert.opaque("token", token), timeout=timeout)

    def lookup_async(self, name: str, *, timeout: float | None = None) -> Request[Remote]:
        """Open a grant of the peer, by its name."""
        return self._context._start(self._remote, lib.weft_prep_lookup, self._handle,
                                    ffi.new("char[]", _convert.string(name)), timeout=timeout)

    def alloc_async(self, length: int, *, alignment: int = 0, duration: float | None = None,
                    timeout: float | None = None) -> Request[Lease]:
        """Lease zeroed memory from a peer that lends; by default for as long as it allows."""
        return self._context._start(lambda cqe: Lease(self._context, cqe, self._handle),
                                    lib.weft_prep_alloc, self._handle, length, alignment,
                                    _convert.duration(duration), timeout=timeout)

    send = blocking(send_async)
    stream_send = blocking(stream_send_async)
    stream_recv = blocking(stream_recv_async)
    shutdown = blocking(shutdown_async)
    watch = blocking(watch_async)
    import_token = blocking(import_token_async)
    lookup = blocking(lookup_async)
    alloc = blocking(alloc_async)


class Listener(Handle):
    """Where connections arrive. `blob` is its address, if it came from listen_blob()."""

    def __init__(self, context: Issuer, handle: int, blob: bytes = b"") -> None:
        super().__init__(context, handle)
        self.blob = blob

    def accept_async(self, *, timeout: float | None = None) -> Request[Endpoint]:
        """Wait for a connection."""
        return self._context._start(lambda cqe: Endpoint(self._context, cqe.value),
                                    lib.weft_prep_accept, self._handle, timeout=timeout)

    accept = blocking(accept_async)
