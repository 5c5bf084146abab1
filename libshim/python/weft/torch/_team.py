# SPDX-License-Identifier: MIT
"""The ranks of one process group: how they bootstrap, connect, and are named in errors."""

import array
import contextlib
import functools
import math
from typing import Any

import torch.distributed as dist

from .. import Context, Endpoint, Error, Message, Request
from ._bootstrap import Failure, through_store

# So many connects fit into a listener's backlog.
CONNECTS_PER_BARRIER = 64
RANKS_FOR_DEFAULT_RING = 256
NAMES_ONE_RANK = ("RANK_FAILED", "RANK_WITHDREW")


class Team:
    def __init__(self, store: Any, rank: int, size: int, timeout: float) -> None:
        self.rank, self.size, self.timeout = rank, size, timeout
        self.latest: Request[Any] | None = None  # of the collectives
        self.unreported: dict[int, str] = {}  # their failures that nobody has asked about
        self.global_ranks = list(range(size))
        self._endpoints: dict[int, Endpoint] = {}
        self._watches: dict[int, Request[None]] = {}
        self._listening: list[Request[Message]] = []
        self._closed = False
        try:
            self.context = Context(timeout=timeout,
                                   max_requests=4 * size if size > RANKS_FOR_DEFAULT_RING else None)
            try:
                self.group = self.context.join_by(
                    functools.partial(through_store, store, rank, size, timeout), rank, size)
                self._connect()
            except BaseException:
                self.context.close()
                raise
        except Error as error:
            raise self.explain("forming the group", error) from error

    def _connect(self) -> None:
        ranks = array.array("q", [0] * self.size)
        self.group.all_gather(
            array.array("q", [dist.get_rank() if dist.is_initialized() else self.rank]), ranks)
        self.global_ranks = ranks.tolist()
        blob = self.context.listen_blob().blob
        blobs = bytearray(len(blob) * self.size)
        self.group.all_gather(blob, blobs)
        # At each step two ranks choose each other.
        for step in range(self.size):
            peer = (step - self.rank) % self.size
            if peer != self.rank:
                self._endpoints[peer] = self.context.connect_blob(
                    bytes(blobs[peer * len(blob):(peer + 1) * len(blob)]))
            if (self.size - 1 - step) % CONNECTS_PER_BARRIER == 0:
                self.group.barrier()

    def close(self) -> None:
        self._closed = True
        # So the others can tell a rank that has finished from one that has died.
        for endpoint in self._endpoints.values():
            with contextlib.suppress(Error):
                endpoint.close()
        self.context.close()

    def endpoint(self, rank: int) -> Endpoint:
        if rank not in self._endpoints:
            raise ValueError(f"weft: rank {self.rank} of {self.size} has no peer of rank {rank}")
        return self._endpoints[rank]

    def rank_of(self, endpoint: Endpoint) -> int:
        return next(rank for rank, each in self._endpoints.items() if each == endpoint)

    def recv_any(self, tensor: Any, tag: int) -> Request[Message]:
        """Such a receive does not fail when an endpoint ends, so a watch on each cancels it."""
        ring = self.context._ring
        with ring.lock:
            request = self.context.recv_async(tensor, tag, timeout=math.inf)
            self._listening = [each for each in self._listening if not each.done()] + [request]
            for rank in self._endpoints.keys() - self._watches.keys():
                self._watches[rank] = self._endpoints[rank].watch_async(timeout=math.inf)
                ring.when_done(self._watches[rank]._entry, self._check_senders)
            self._check_senders()
        return request

    def _lost_sender(self) -> tuple[int, Error] | None:
        """One that has died, or else the last of all to leave."""
        ended = [(rank, error) for rank, watch in self._watches.items()
                 if (error := watch._error())]
        dead = [each for each in ended if each[1].reason != "PEER_CLOSED"]
        if dead or (ended and len(ended) == len(self._endpoints)):
            return (dead or ended)[-1]
        return None

    def _check_senders(self) -> None:
        if not self._closed and self._lost_sender():
            for request in self._listening:
                request.cancel()

    def describe(self, what: str, peer: int | None) -> str:
        if peer is None:
            return what
        known = self.global_ranks[peer]
        return f"{what} with rank {peer}" + f" (global rank {known})" * (known != peer)

    def explain(self, what: str, error: Error, peer: int | None = None) -> RuntimeError:
        if self._closed:
            return Failure(f"weft: {what} failed: the process group has been destroyed")
        if error.reason == "CANCELLED" and (lost := self._lost_sender()):
            peer, error = lost
        what = self.describe(what, peer)
        aside = ""
        if error.reason in NAMES_ONE_RANK and self.global_ranks[error.detail[0]] != error.detail[0]:
            aside = f"; that is global rank {self.global_ranks[error.detail[0]]}"
        return Failure(f"weft: {what} failed: {error}{aside}")
