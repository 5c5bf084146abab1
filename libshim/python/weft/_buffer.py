# SPDX-License-Identifier: MIT
"""Where an object's bytes are, and what keeps them there."""

import sys
from typing import Any, NamedTuple

from ._lib import ffi, lib

# By the struct module's letter and the size
FORMATS = {
    ("b", 1): lib.WEFT_I8, ("B", 1): lib.WEFT_U8,
    ("i", 4): lib.WEFT_I32, ("l", 4): lib.WEFT_I32, ("I", 4): lib.WEFT_U32, ("L", 4): lib.WEFT_U32,
    ("q", 8): lib.WEFT_I64, ("l", 8): lib.WEFT_I64, ("Q", 8): lib.WEFT_U64, ("L", 8): lib.WEFT_U64,
    ("e", 2): lib.WEFT_F16, ("f", 4): lib.WEFT_F32, ("d", 8): lib.WEFT_F64,
}
DTYPES = {
    "torch.int8": lib.WEFT_I8, "torch.uint8": lib.WEFT_U8,
    "torch.int32": lib.WEFT_I32, "torch.uint32": lib.WEFT_U32,
    "torch.int64": lib.WEFT_I64, "torch.uint64": lib.WEFT_U64,
    "torch.float16": lib.WEFT_F16, "torch.bfloat16": lib.WEFT_BF16,
    "torch.float32": lib.WEFT_F32, "torch.float64": lib.WEFT_F64,
}
NATIVE = "@=" + ("<" if sys.byteorder == "little" else ">!")


class Element(NamedTuple):
    name: str
    size: int
    type: int | None  # a weft_type, if there is one


BYTE = Element("B", 1, lib.WEFT_U8)


class Span(NamedTuple):
    address: int  # in a region, the offset
    length: int
    region: int
    element: Element
    writable: bool
    owner: Any  # holds the memory in place; of a region, its context

    def buf(self) -> Any:
        if self.region:
            return lib.weft_in(self.region, self.address, self.length)
        return lib.weft_ptr(ffi.cast("void *", self.address), self.length)


NOTHING = Span(0, 0, 0, BYTE, True, None)


class Part:
    """Some bytes of a region, from slicing it. It serves as a buffer."""

    def __init__(self, span: Span) -> None:
        self._span = span

    def __len__(self) -> int:
        return self._span.length

    def __getitem__(self, where: slice) -> "Part":
        if not isinstance(where, slice) or where.step not in (None, 1):
            raise TypeError("a region takes only a slice of bytes, with no step")
        start, stop, _ = where.indices(len(self))
        return Part(self._span._replace(address=self._span.address + start,
                                        length=max(stop - start, 0)))


def _of_tensor(tensor: Any) -> Span:
    if tensor.device.type != "cpu":
        raise ValueError(f"the tensor is on {tensor.device}, and weft takes only CPU tensors")
    if str(tensor.layout) != "torch.strided" or tensor.is_quantized:
        raise ValueError("the tensor is sparse or quantized (make it a plain dense one)")
    if not tensor.is_contiguous() or tensor.is_conj() or tensor.is_neg():
        raise ValueError("the tensor is not contiguous in memory (copy it with .contiguous())")
    name, size = str(tensor.dtype), tensor.element_size()
    # The alias keeps the storage, even if the tensor is given another.
    return Span(tensor.data_ptr(), tensor.numel() * size, 0, Element(name, size, DTYPES.get(name)),
                True, tensor.detach())


def _of_buffer(data: Any) -> Span:
    try:
        view = memoryview(data)
    except TypeError:
        raise TypeError(f"a {type(data).__name__} is no buffer (give bytes, a bytearray, an "
                        "array, a CPU tensor or a region)") from None
    if not view.c_contiguous:
        raise ValueError("the buffer is not contiguous in memory (copy it first)")
    if "O" in "".join(view.format.split(":")[::2]):
        raise TypeError("the array holds Python objects, which mean nothing to another process")
    # The view alone holds the memory. The collector crashes on one that is exported in turn.
    with ffi.from_buffer(view) as start:
        address = int(ffi.cast("uintptr_t", start))
    kind = FORMATS.get((view.format.lstrip(NATIVE), view.itemsize))
    return Span(address, view.nbytes, 0, Element(view.format, view.itemsize, kind),
                not view.readonly, view)


def locate(context: object, data: Any, *, fill: bool = False) -> Span:
    torch = sys.modules.get("torch")
    if isinstance(data, Part):
        span = data._span
        if span.owner is not context:
            raise ValueError("the region belongs to another context")
    elif torch and isinstance(data, torch.Tensor):
        span = _of_tensor(data)
    else:
        span = _of_buffer(data)
    if fill and not span.writable:
        raise TypeError(f"the {type(data).__name__} is read-only, and cannot be filled")
    return span


def gather(context: object, data: Any, *, fill: bool = False) -> tuple[Any, object]:
    """A weft_buf for a buffer or a list of them, and what must outlive the request."""
    if not isinstance(data, (list, tuple)):
        span = locate(context, data, fill=fill)
        return span.buf(), span
    spans = [locate(context, each, fill=fill) for each in data]
    vector = ffi.new("struct weft_buf[]", [span.buf() for span in spans])
    return lib.weft_vec(vector, len(spans)), (vector, spans)
