# SPDX-License-Identifier: MIT
"""Statuses as exceptions."""

import functools
from typing import Any

from ._lib import ffi, lib


class Error(OSError):
    """A failure, with libweft's error text.

    It is also the built-in exception for its errno, such as TimeoutError.
    """

    reason: str = ""  # the name of a WEFT_R_*, such as "RANK_FAILED"; empty if there is none
    detail: tuple[int, ...] = ()  # the numbers that go with that reason
    maybe_effect: bool = False  # whether some or all of the request may have happened
    length: int = 0  # the bytes that a stream moved before it failed

    def __str__(self) -> str:
        return str(self.strerror)

    def __reduce__(self) -> tuple[Any, ...]:
        return make_error, self.args, self.__dict__


@functools.cache
def _kind(number: int) -> type[Error]:
    builtin = type(OSError(number, ""))
    if builtin is OSError:
        return Error
    return type(builtin.__name__, (Error, builtin), {"__module__": "weft"})


def make_error(number: int, description: str) -> Error:
    return _kind(number)(number, description)


def text(chars: Any) -> str:
    return str(ffi.string(chars).decode(errors="replace"))


def status_error(status: Any, description: Any = None) -> Error:
    if description is None:
        description = ffi.new("char[]", lib.WEFT_ERROR_SIZE)
        lib.weft_strerror(status, description, len(description))
    error = make_error(-status.error, text(description))
    reason = lib.WEFT_R_WC if lib.WEFT_R_WC <= status.reason <= lib.WEFT_R_WC_LAST \
        else status.reason
    if reason:
        error.reason = ffi.string(ffi.cast("enum weft_reason", reason)).removeprefix("WEFT_R_")
    error.detail = tuple(status.detail)
    error.maybe_effect = status.outcome == lib.WEFT_MAYBE_EFFECT
    return error


def last_error(ctx: Any) -> Error:
    return status_error(lib.weft_last_status(ctx), lib.weft_error(ctx))
