# SPDX-License-Identifier: MIT
"""One call of the backend: tensors become flat buffers, and results find their way back."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist

from .. import Error, Reduction, Request
from .._buffer import DTYPES
from ._bootstrap import Failure
from ._team import Team
from ._work import Barrier, Transfer, Work

REDUCTIONS = [
    (dist.ReduceOp.SUM, Reduction.SUM), (dist.ReduceOp.PRODUCT, Reduction.PRODUCT),
    (dist.ReduceOp.MIN, Reduction.MIN), (dist.ReduceOp.MAX, Reduction.MAX),
    (dist.ReduceOp.AVG, Reduction.AVERAGE), (dist.ReduceOp.BAND, Reduction.AND),
    (dist.ReduceOp.BOR, Reduction.OR), (dist.ReduceOp.BXOR, Reduction.XOR),
]
# A bool must stay 0 or 1.
ON_BOOLS = {Reduction.SUM: Reduction.OR}


class Call:
    def __init__(self, owner: object, team: Team, what: str, opts: Any = None) -> None:
        self._owner, self._team, self._what = owner, team, what
        self._opts = opts
        self._requests: list[Request[Any]] = []
        self._after: list[Callable[[], object]] = []
        limit = opts.timeout.total_seconds() if hasattr(opts, "timeout") else 0
        self._timeout = limit if limit > 0 else None

    def refuse(self, why: str) -> RuntimeError:
        return Failure(f"weft: {self._what} does not support {why}")

    def only(self, items: Any) -> Any:
        if isinstance(items, torch.Tensor):
            return items
        if len(items) != 1:
            raise self.refuse(f"{len(items)} tensors or lists in one call: give one for each rank")
        return items[0]

    def _check(self, tensor: Any) -> None:
        if tensor.device.type != "cpu":
            raise self.refuse(f"tensors on {tensor.device}: only CPU tensors")
        if tensor.layout != torch.strided or tensor.is_quantized:
            raise self.refuse("sparse or quantized tensors")

    def source(self, tensor: Any) -> Any:
        """The tensor's own memory, if that is in order."""
        self._check(tensor)
        if tensor.is_contiguous() and not tensor.is_conj() and not tensor.is_neg():
            return tensor
        return tensor.detach().resolve_conj().resolve_neg().contiguous()

    def target(self, tensor: Any) -> Any:
        """As source(), for one that receives the result."""
        flat = self.source(tensor)
        if flat is not tensor:
            self.then(lambda: tensor.detach().copy_(flat))
        return flat

    def _check_list(self, tensors: Sequence[Any], like: Any, equal: bool) -> None:
        if len(tensors) != self._team.size:
            raise ValueError(f"weft: {self._what} needs a list of {self._team.size} tensors, "
                             f"one for each rank, and got {len(tensors)}")
        for tensor in tensors:
            self._check(tensor)
            if tensor.dtype != like.dtype or (equal and tensor.numel() != like.numel()):
                raise self.refuse(f"a list that has {tensor.numel()} of {tensor.dtype} "
                                  f"beside {like.numel()} of {like.dtype}")

    def sources(self, tensors: Sequence[Any], like: Any, equal: bool = True) -> Any:
        """One for each rank, end to end."""
        self._check_list(tensors, like, equal)
        return torch.cat([self.source(tensor).detach().reshape(-1) for tensor in tensors])

    def targets(self, tensors: Sequence[Any], like: Any, equal: bool = True) -> Any:
        self._check_list(tensors, like, equal)
        tensors, counts = list(tensors), [tensor.numel() for tensor in tensors]
        flat = like.new_empty(sum(counts))
        self.then(lambda: [tensor.detach().copy_(part.view(tensor.shape))
                           for tensor, part in zip(tensors, flat.split(counts))])
        return flat

    @property
    def root(self) -> int:
        return int(getattr(self._opts, "rootRank", self._opts) or 0)

    def reduction(self, dtype: Any) -> Reduction:
        asked = getattr(self._opts, "reduceOp", self._opts)
        asked = dist.ReduceOp.SUM if asked is None else asked
        op = next((ours for theirs, ours in REDUCTIONS if asked == theirs), None)
        if op is None:
            raise self.refuse("this operator: only SUM, AVG, PRODUCT, MIN, MAX, BAND, BOR and BXOR")
        if dtype == torch.bool:
            if op == Reduction.AVERAGE:
                raise self.refuse("AVG of bool tensors: convert them to a float type")
            return ON_BOOLS.get(op, op)
        if dtype.is_complex and op not in (Reduction.SUM, Reduction.AVERAGE):
            raise self.refuse(f"{op.name} of complex numbers")
        return op

    def numbers(self, flat: Any) -> Any:
        """The same memory, as a type that the module reduces."""
        if flat.dtype == torch.bool:
            return flat.view(torch.uint8)
        if flat.is_complex():
            return torch.view_as_real(flat)
        if str(flat.dtype) not in DTYPES:
            raise self.refuse(f"tensors of {flat.dtype}")
        return flat

    def then(self, step: Callable[[], object]) -> None:
        self._after.append(step)

    def start(self, collective: Callable[..., Request[Any]], *args: Any, **more: Any) -> "Call":
        team = self._team
        while True:
            try:
                team.latest = collective(*args, timeout=self._timeout, **more)
                self._requests.append(team.latest)
                return self
            except Error as error:
                if error.reason != "RING_FULL" or not team.latest:
                    raise team.explain(self._what, error) from error
            # This rank has run a whole ring ahead of the others.
            latest, team.latest = team.latest, None
            with contextlib.suppress(Error):
                latest.wait()

    def work(self, outputs: Sequence[Any]) -> Work:
        return Work(self._owner, self._team, self._what, list(self._requests), list(outputs),
                    list(self._after))

    def barrier(self) -> Work:
        return Barrier(self._owner, self._team, self._what, list(self._requests))

    def transfer(self, start: Callable[[], Request[Any]], tensor: Any, peer: int | None) -> Work:
        try:
            request = start()
        except Error as error:
            raise self._team.explain(self._what, error, peer) from error
        return Transfer(self._owner, self._team, self._what, [request], [tensor], self._after,
                        peer=peer)
