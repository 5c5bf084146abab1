# SPDX-License-Identifier: MIT
"""What all objects in a context have in common."""

import math
from typing import TypeVar

from ._error import Error
from ._lib import lib
from ._request import Issuer, Request, nothing

H = TypeVar("H", bound="Handle")


class Handle:
    """It lasts until it or its context is closed."""

    def __init__(self, context: Issuer, handle: int) -> None:
        self._context = context
        self._handle = handle

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Handle) and \
            (self._context, self._handle) == (other._context, other._handle)

    def __hash__(self) -> int:
        return self._handle

    def __repr__(self) -> str:
        return f"<weft.{type(self).__name__} {self._handle}>"

    def __enter__(self: H) -> H:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _close_async(self) -> Request[None]:
        # A deadline could only keep it from starting.
        return self._context._start(nothing, lib.weft_prep_close, self._handle, timeout=math.inf)

    def close(self) -> None:
        """End it, and the requests on it. Closing again does nothing."""
        ring = self._context._ring
        try:
            self._close_async().wait()
        except Error as error:
            if error.reason not in ("HANDLE", "NOT_OWNER") and not ring.closed:
                raise
        else:
            ring.memory.pop(self._handle, None)
            ring.failures.pop(self._handle, None)
            ring.endings.pop(self._handle, None)
