"""The one way in which this package compiles its inner loops."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and release the GIL while it runs."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """For steps that run once a pixel and allocate nothing: no counting of references, and loose rounding."""
    options = {"forceinline": True, "_nrt": False, "fastmath": True}
    return cast(Function, numba.njit(cache=True, error_model="numpy", **options)(function))
