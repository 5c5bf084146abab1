# SPDX-License-Identifier: MIT
"""The context, which makes all other objects."""

import errno
import functools
import itertools
import os
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Literal

from . import _convert
from ._buffer import BYTE, Span, locate
from ._constants import Rights, ServiceClass
from ._endpoint import Endpoint, Listener, Source
from ._error import Error, make_error, text
from ._group import Group
from ._lib import ffi, lib
from ._region import Region, ReturnedLease
from ._request import Issuer, Request, blocking
from ._ring import Ring
from ._worker import in_caller


def configure(settings: dict[str, Any], local: bool | None = None,
              access: str | None = None) -> Any:
    if access not in (None, "user", "anyone"):
        raise ValueError(f'access must be "user" or "anyone", not {access!r}')
    options = ffi.new("struct weft_options *", {"size": ffi.sizeof("struct weft_options")})
    _explained(lib.weft_load_options, options)
    for name, value in settings.items():
        if isinstance(value, str):
            value, room = _convert.string(value), len(getattr(options, name))
            if len(value) >= room:
                raise ValueError(f"{name} has {len(value)} bytes, and at most {room - 1} fit")
            value = value.ljust(room, b"\0")
        if value is not None:
            setattr(options, name, value)
    if local is not None:
        options.flags &= ~lib.WEFT_SETUP_NO_LOCAL
        options.flags |= lib.WEFT_SETUP_NO_LOCAL * (not local)
    if access is not None:
        options.flags &= ~lib.WEFT_SETUP_ANYONE
        options.flags |= lib.WEFT_SETUP_ANYONE * (access == "anyone")
    return options


def _explained(function: Callable[..., int], *args: Any) -> None:
    why = ffi.new("char[]", lib.WEFT_ERROR_SIZE)
    if failure := function(*args, why, len(why)):
        raise make_error(-failure, text(why))


class Context(Issuer, Source):
    """An open /dev/weft, which threads may share. Its receives take from any endpoint.

    `timeout` bounds each request that is given none. With `access="anyone"` it serves, and
    connects to, other users too. What is left out of the rest comes from the WEFT_*
    variables and the configuration file.

    connect(), the joins and a group's split() and shrink() keep other threads out meanwhile.
    """

    def __init__(self, *, timeout: float | None = None, device: str | None = None,
                 service_class: ServiceClass | None = None, max_requests: int | None = None,
                 max_message: int | None = None, key_file: "str | os.PathLike[str] | None" = None,
                 local: bool | None = None,
                 access: Literal["user", "anyone"] | None = None) -> None:
        _convert.deadline(timeout)
        ctx = ffi.new("struct weft **")
        options = configure({
            "device": device, "service_class": service_class, "max_message": max_message,
            # Each is submitted at once.
            "sq_entries": max_requests and 1, "cq_entries": max_requests and max_requests + 1,
            "key_file": key_file and os.fspath(key_file)}, local, access)
        _explained(lib.weft_open_why, ctx, options)
        super().__init__(Ring(ctx[0], max_requests), timeout)
        self._close = weakref.finalize(self, self._ring.close)

    def __enter__(self) -> "Context":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Cancel all requests, revoke all grants, and end everything in it."""
        self._close()

    def _source(self) -> tuple[Issuer, int]:
        return self, lib.WEFT_ANY

    def _new_handle(self, function: Callable[..., int], *args: Any) -> int:
        handle = ffi.new("weft_handle *")
        self._ring.call(function, *args, handle)
        return int(handle[0])

    def ports(self) -> list[dict[str, Any]]:
        """The members of struct weft_port, for each port of each RDMA device."""
        found = []
        for index in itertools.count():
            port = ffi.new("struct weft_port *", {"size": ffi.sizeof("struct weft_port")})
            try:
                self._ring.call(lib.weft_query_port, index, port)
            except Error as error:
                if error.errno == errno.ENOENT:
                    break
                raise
            found.append(_convert.record(port))
        return found

    def stats(self) -> dict[str, Any]:
        """The members of struct weft_stats, with times in nanoseconds."""
        info = ffi.new("struct weft_stats_arg *", {"scope": lib.WEFT_SCOPE_CONTEXT})
        self._ring.call(lib.weft_query_stats, info)
        return _convert.statistics(info.stats)

    def listen(self, service: str, *, key: bytes | None = None, backlog: int = 0) -> Listener:
        """Take one of this user's service names; with `key`, for the callers that have it.

        So many connections as `backlog` may wait for an accept: up to 4,096, and by default 128.
        """
        if key is not None and backlog:
            raise ValueError("key and backlog do not go together (give the context a key_file)")
        function, *more = (lib.weft_listen_backlog, backlog) if key is None else \
            (lib.weft_listen_key, key, len(key))
        return Listener(self, self._new_handle(function, _convert.string(service), *more))

    def listen_blob(self) -> Listener:
        """Become reachable by the listener's `blob`, which may travel by any means."""
        blob = ffi.new("struct weft_blob *")
        return Listener(self, self._new_handle(lib.weft_get_blob, blob), ffi.buffer(blob)[:])

    def connect(self, address: str, *, key: bytes | None = None,
                timeout: float | None = None) -> Endpoint:
        """Connect to "host:service", trying each of the host's addresses."""
        handle = ffi.new("weft_handle *")
        function, *more = (lib.weft_connect,) if key is None else \
            (lib.weft_connect_key, key, len(key))
        self._block(timeout, function, _convert.string(address), *more, handle)
        return Endpoint(self, handle[0])

    def connect_async(self, address: str, *, key: bytes | None = None,
                      timeout: float | None = None) -> Request[Endpoint]:
        """As connect(), to the host's first address, which is looked up before it returns."""
        resolved = ffi.new("struct weft_address *")
        self._ring.call(lib.weft_resolve, _convert.string(address), resolved)
        prepare, *more = (lib.weft_prep_connect,) if key is None else \
            (lib.weft_prep_connect_key, ffi.from_buffer(key), len(key))
        return self._start(lambda cqe: Endpoint(self, cqe.value), prepare, resolved, *more,
                           timeout=timeout)

    def connect_blob_async(self, blob: bytes, *, timeout: float | None = None) -> Request[Endpoint]:
        """Connect to the context that made a blob. If both sides do, they get one connection."""
        return self._start(lambda cqe: Endpoint(self, cqe.value), lib.weft_prep_connect_blob,
                           _convert.opaque("blob", blob), timeout=timeout)

    connect_blob = blocking(connect_blob_async)

    def register(self, buffer: Any, rights: Rights | None = None) -> Region:
        """Pin a buffer; by default with all rights, or READ if it is read-only."""
        span = locate(self, buffer, fill=bool((rights or 0) & (Rights.WRITE | Rights.ATOMIC)))
        if span.region:
            raise TypeError("the buffer is in a region already")
        if rights is None:
            rights = Rights.ALL if span.writable else Rights.READ
        handle = self._new_handle(lib.weft_register, ffi.cast("void *", span.address), span.length,
                                  rights)
        return Region(self, handle, span, Rights(rights))

    def register_dmabuf(self, fd: int, length: int, offset: int = 0,
                        rights: Rights = Rights.READ | Rights.WRITE) -> Region:
        """Pin part of a dma-buf, whose descriptor may be closed afterwards."""
        handle = self._new_handle(lib.weft_register_dmabuf, fd, offset, length, rights)
        return Region(self, handle, Span(0, length, 0, BYTE, True, None), Rights(rights))

    def lend(self, quota: int, max_duration: float | None = None) -> int:
        """Let peers lease up to `quota` bytes. Returns how many they hold now."""
        in_use = ffi.new("uint64_t *")
        self._ring.call(lib.weft_lend, quota, _convert.duration(max_duration), in_use)
        return int(in_use[0])

    def recv_lease_async(self, source: Endpoint | None = None, *,
                         timeout: float | None = None) -> Request[ReturnedLease]:
        """Wait for a lease to be handed back, by that peer or any."""
        context, handle = (source or self)._source()
        if context is not self:
            raise ValueError("the endpoint belongs to another context")
        return self._start(lambda cqe: ReturnedLease(self, cqe), lib.weft_prep_recv_lease, handle,
                           timeout=timeout)

    recv_lease = blocking(recv_lease_async)

    def _join(self, timeout: float | None, function: Callable[..., int], *args: Any) -> Group:
        group = ffi.new("struct weft_group **")
        self._block(timeout, function, *args, group)
        return Group(self, group[0])

    def join(self, *, key: bytes | None = None, timeout: float | None = None) -> Group:
        """Form a group with the other processes that torchrun, mpirun or srun has started."""
        if key is None:
            return self._join(timeout, lib.weft_join)
        return self._join(timeout, lib.weft_join_key, key, len(key))

    def join_at(self, address: str, rank: int, size: int, *, key: bytes | None = None,
                timeout: float | None = None) -> Group:
        """Form a group. Rank zero listens at "host:service" for the bootstrap."""
        function, *more = (lib.weft_join_at,) if key is None else \
            (lib.weft_join_at_key, key, len(key))
        return self._join(timeout, function, _convert.string(address), *more, rank, size)

    def join_by(self, all_gather: Callable[[bytes], Sequence[bytes]], rank: int, size: int, *,
                timeout: float | None = None) -> Group:
        """Form a group through a function that takes this rank's bytes, and returns all ranks'."""
        raised: list[BaseException] = []

        def exchange(mine: Any, table: Any, each: int, unused: Any) -> int:
            addrs = in_caller(functools.partial(all_gather, ffi.buffer(mine, each)[:]))
            if [len(addr) for addr in addrs] != [each] * size:
                raise ValueError(f"the all-gather must return {size} items of {each} bytes")
            ffi.buffer(table, each * size)[:] = b"".join(addrs)
            return 0

        callback = ffi.callback("weft_all_gather_fn *", exchange, error=-errno.EIO,
                                onerror=lambda kind, error, trace: raised.append(error))
        try:
            return self._join(timeout, lib.weft_join_by, callback, ffi.NULL, rank, size)
        except Error:
            if raised:
                raise raised[0] from None
            raise
