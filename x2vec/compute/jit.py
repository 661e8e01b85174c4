"""The compiler settings of every kernel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit

# Every fast-math freedom except those that assume away NaN and infinity: divergence must stay visible.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz", "afn"}}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, release the GIL, and cache the machine code on disk.

    Kernels run on Python threads (`compute.threads`), never under `parallel=True`, which aborts the
    process when two threads enter it. The cache does not notice an edited callee in another file.
    """
    compiled = njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no cache folder is writable: compile in each process
        compiled.enable_caching()
    return compiled


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper that is compiled into the kernels that call it."""
    return njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, **_OPTIONS)(
        function
    )
