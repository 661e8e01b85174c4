"""The compiler settings of every kernel."""

import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import config, njit
from numba.core.compiler_lock import global_compiler_lock

from x2vec.compute.forking import at_fork
from x2vec.compute.kernel_cache import KernelCache

# Every fast-math freedom except those that assume away NaN and infinity: divergence must stay visible.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz", "afn"}}

# A fork waits for a compilation on another thread, whose lock the child could never take.
at_fork(
    before=global_compiler_lock.acquire,
    after_in_parent=global_compiler_lock.release,
    after_in_child=global_compiler_lock.release,
)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, release the GIL, and cache the machine code on disk.

    Kernels run on Python threads (`compute.threads`), never under `parallel=True`, which aborts the
    process when two threads enter it.
    """
    compiled = njit(**_OPTIONS)(function)
    try:
        compiled._cache = KernelCache(function)
    except RuntimeError:  # neither the package nor the home folder is writable
        with suppress(OSError, RuntimeError):  # or else each process compiles for itself
            _cache_in_temporary_folder(compiled)
    return compiled


def _cache_in_temporary_folder(compiled: Any) -> None:
    """The cache is code that will be run, so its folder must be one that only this user can write to."""
    if not hasattr(os, "getuid"):
        return
    folder = Path(tempfile.gettempdir(), f"x2vec-kernels-{os.getuid()}")
    folder.mkdir(0o700, exist_ok=True)
    found = folder.lstat()
    if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077:
        usual, config.CACHE_DIR = config.CACHE_DIR, str(folder)
        try:
            compiled._cache = KernelCache(compiled.py_func)
        finally:
            config.CACHE_DIR = usual


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper that is compiled into the kernels that call it."""
    return njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, **_OPTIONS)(
        function
    )
