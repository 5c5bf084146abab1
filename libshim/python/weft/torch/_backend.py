# SPDX-License-Identifier: MIT
"""The process group. PyTorch chose the methods' names and arguments."""

import math
import weakref
from datetime import timedelta
from typing import Any

import torch.distributed as dist

from . import _sparse
from ._call import Call
from ._team import Team
from ._work import Work

Tensor = Any
Tensors = list[Any]
TAG_BITS = 2**64 - 1


class ProcessGroupWeft(dist.ProcessGroup):  # type: ignore[misc]
    def __init__(self, store: Any, rank: int, size: int, timeout: timedelta) -> None:
        super().__init__(rank, size)
        self._team = Team(store, rank, size, timeout.total_seconds() or math.inf)
        self._group = self._team.group
        self._end = weakref.finalize(self, self._team.close)
        self._name = self._description = ""

    def getBackendName(self) -> str:
        return "weft"

    def getGroupName(self) -> str:
        return self._name

    def setGroupName(self, name: str) -> None:
        self._name = name

    def getGroupDesc(self) -> str:
        return self._description

    def setGroupDesc(self, description: str) -> None:
        self._description = description

    def shutdown(self) -> None:
        self._end()

    abort = shutdown

    def _call(self, what: str, opts: Any = None) -> Call:
        return Call(self, self._team, what, opts)

    def barrier(self, opts: Any = None) -> Work:
        return self._call("barrier", opts).start(self._group.barrier_async).barrier()

    def allreduce(self, tensors: Tensors, opts: Any = None) -> Work:
        call = self._call("all_reduce", opts)
        tensor = call.only(tensors)
        if tensor.is_sparse:
            _sparse.all_reduce(call, self._group, tensor)
        else:
            call.start(self._group.all_reduce_async, call.numbers(call.target(tensor)),
                       op=call.reduction(tensor.dtype))
        return call.work([tensor])

    def allreduce_coalesced(self, tensors: Tensors, opts: Any = None) -> Work:
        call = self._call("all_reduce_coalesced", opts)
        # All are checked before any starts.
        for flat, op in [(call.numbers(call.target(t)), call.reduction(t.dtype)) for t in tensors]:
            call.start(self._group.all_reduce_async, flat, op=op)
        return call.work(tensors)

    def reduce(self, tensors: Tensors, opts: Any = None) -> Work:
        call = self._call("reduce", opts)
        tensor = call.only(tensors)
        return call.start(self._group.reduce_async, call.numbers(call.target(tensor)),
                          root=call.root, op=call.reduction(tensor.dtype)).work([tensor])

    def broadcast(self, tensors: Tensors, opts: Any = None) -> Work:
        call = self._call("broadcast", opts)
        tensor = call.only(tensors)
        flat = call.source(tensor) if call.root == self._group.rank else call.target(tensor)
        return call.start(self._group.broadcast_async, flat, root=call.root).work([tensor])

    def allgather(self, outputs: list[Tensors], inputs: Tensors, opts: Any = None) -> Work:
        call = self._call("all_gather", opts)
        tensor = call.only(inputs)
        parts = outputs if tensor is inputs else call.only(outputs)
        return call.start(self._group.all_gather_async, call.source(tensor),
                          call.targets(parts, tensor)).work(parts)

    def allgather_coalesced(self, outputs: list[Tensors], inputs: Tensors,
                            opts: Any = None) -> Work:
        call = self._call("all_gather_coalesced", opts)
        if any(len(parts) != len(inputs) for parts in outputs):
            raise ValueError(f"weft: each rank's list of outputs needs {len(inputs)} tensors")
        for pair in [(call.source(tensor), call.targets([parts[i] for parts in outputs], tensor))
                     for i, tensor in enumerate(inputs)]:
            call.start(self._group.all_gather_async, *pair)
        return call.work([part for parts in outputs for part in parts])

    def all_gather_single(self, output: Tensor, input: Tensor, opts: Any = None) -> Work:
        return self.all_gather_single_coalesced([output], [input], opts)

    def all_gather_single_coalesced(self, outputs: Tensors, inputs: Tensors,
                                    opts: Any = None) -> Work:
        call = self._call("all_gather_into_tensor", opts)
        for pair in [(call.source(input), call.target(output))
                     for input, output in zip(inputs, outputs, strict=True)]:
            call.start(self._group.all_gather_async, *pair)
        return call.work(outputs)

    def gather(self, outputs: list[Tensors], inputs: Tensors, opts: Any = None) -> Work:
        call = self._call("gather", opts)
        tensor = call.only(inputs)
        parts = call.only(outputs) if call.root == self._group.rank else None
        return call.start(self._group.gather_async, call.source(tensor),
                          None if parts is None else call.targets(parts, tensor),
                          root=call.root).work(parts or [])

    def scatter(self, outputs: Tensors, inputs: list[Tensors], opts: Any = None) -> Work:
        call = self._call("scatter", opts)
        tensor = call.only(outputs)
        data = call.sources(call.only(inputs), tensor) if call.root == self._group.rank else None
        return call.start(self._group.scatter_async, data, call.target(tensor),
                          root=call.root).work(outputs)

    def _reduce_scatter(self, call: Call, outputs: Tensors, inputs: Tensors) -> Work:
        for data, flat, op in [(call.numbers(call.source(input)), call.numbers(call.target(output)),
                                call.reduction(output.dtype))
                               for input, output in zip(inputs, outputs, strict=True)]:
            call.start(self._group.reduce_scatter_async, data, flat, op=op)
        return call.work(outputs)

    def reduce_scatter(self, outputs: Tensors, inputs: list[Tensors], opts: Any = None) -> Work:
        call = self._call("reduce_scatter", opts)
        output = call.only(outputs)
        return self._reduce_scatter(call, [output], [call.sources(call.only(inputs), output)])

    def reduce_scatter_single(self, output: Tensor, input: Tensor, opts: Any = None) -> Work:
        return self.reduce_scatter_single_coalesced([output], [input], opts)

    def reduce_scatter_single_coalesced(self, outputs: Tensors, inputs: Tensors,
                                        opts: Any = None) -> Work:
        return self._reduce_scatter(self._call("reduce_scatter_tensor", opts), outputs, inputs)

    def alltoall(self, outputs: Tensors, inputs: Tensors, opts: Any = None) -> Work:
        call = self._call("all_to_all", opts)
        like = next(iter(inputs), None)
        return call.start(self._group.all_to_all_async, call.sources(inputs, like, equal=False),
                          call.targets(outputs, like, equal=False),
                          [tensor.numel() for tensor in inputs],
                          [tensor.numel() for tensor in outputs]).work(outputs)

    def _counts(self, tensor: Tensor, splits: list[int]) -> list[int]:
        size, rows = self._group.size, len(tensor)
        splits = list(splits) or [rows // size] * size
        if len(splits) != size or sum(splits) != rows:
            raise ValueError(f"weft: all_to_all_single cannot split {rows} rows "
                             f"among {size} ranks as {splits}")
        return [split * math.prod(tensor.shape[1:]) for split in splits]

    def all_to_all_single(self, output: Tensor, input: Tensor, output_splits: list[int],
                          input_splits: list[int], opts: Any = None) -> Work:
        call = self._call("all_to_all_single", opts)
        # Always with counts, since another rank may have given some.
        return call.start(self._group.all_to_all_async, call.source(input), call.target(output),
                          self._counts(input, input_splits),
                          self._counts(output, output_splits)).work([output])

    def send(self, tensors: Tensors, rank: int, tag: int) -> Work:
        call, endpoint = self._call("send"), self._team.endpoint(rank)
        tensor = call.only(tensors)
        return call.transfer(lambda: endpoint.send_async(call.source(tensor), tag & TAG_BITS,
                                                         timeout=math.inf), tensor, rank)

    def recv(self, tensors: Tensors, rank: int, tag: int) -> Work:
        call, endpoint = self._call("recv"), self._team.endpoint(rank)
        tensor = call.only(tensors)
        return call.transfer(lambda: endpoint.recv_async(call.target(tensor), tag & TAG_BITS,
                                                         timeout=math.inf), tensor, rank)

    def recv_anysource(self, tensors: Tensors, tag: int) -> Work:
        call = self._call("recv")
        tensor = call.only(tensors)
        return call.transfer(lambda: self._team.recv_any(call.target(tensor), tag & TAG_BITS),
                             tensor, None)

    # As earlier versions of PyTorch call them
    _allgather_base = all_gather_single
    _reduce_scatter_base = reduce_scatter_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    alltoall_base = all_to_all_single
