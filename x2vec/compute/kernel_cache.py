"""numba's cache of machine code, keyed by all the source that a kernel can depend on.

numba looks only at the kernel's own file, though callees and constants from other files are compiled in.
This builds on numba's internals, which is why pyproject.toml bounds its version.
"""

import hashlib
import re
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache
from pathlib import Path

import llvmlite
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile

_PACKAGE = Path(__file__).parents[1]
# Parsing the files would take twenty times as long as searching them.
_IMPORT = re.compile(r"from (x2vec[\w.]*) import (\([^)]*\)|.*)")


class KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp(), _dependency_digest(function.__module__)
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)


class _CheckedFiles(IndexDataCacheFile):
    """A file that is damaged or out of date counts as absent, so the kernel is compiled and saved again."""

    def save(self, key: Hashable, data: object) -> None:
        # numba writes the index first and reuses the data files' names. After a crash, or beside another
        # process, the index may thus name a file of other code, so each file says what it holds.
        super().save(key, (self._source_stamp, key, data))

    def load(self, key: Hashable) -> object:
        with suppress(Exception):  # a damaged pickle can raise nearly anything
            entry = super().load(key)
            if entry and entry[:2] == (self._source_stamp, key):
                return entry[2]
        return None

    def _load_index(self) -> dict[Hashable, str]:
        with suppress(Exception):
            return super()._load_index()
        return {}


def dependencies(module: str) -> set[str]:
    """`module`, the compiler's settings, and all of our modules that they import, directly or not."""
    found: set[str] = set()
    pending = [module, "x2vec.compute.jit"]
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += _imports(name)
    return found


@cache
def _dependency_digest(module: str) -> str:
    digest = hashlib.sha256(f"{np.__version__} {llvmlite.__version__}".encode())
    for name in sorted(dependencies(module)):
        digest.update(_source(name).encode())
    return digest.hexdigest()


@cache
def _imports(module: str) -> list[str]:
    modules = []
    for origin, names in _IMPORT.findall(_source(module)):
        modules.append(origin)
        if _folder(origin).is_dir():  # a package, so the names may be modules
            modules += [f"{origin}.{name}" for name in re.findall(r"\w+", names)]
    return modules


@cache
def _source(module: str) -> str:
    """Empty for a name that is not one of our modules."""
    if module.partition(".")[0] != "x2vec":
        return ""
    folder = _folder(module)
    file = folder / "__init__.py" if folder.is_dir() else folder.with_suffix(".py")
    return file.read_text("utf-8") if file.is_file() else ""


def _folder(module: str) -> Path:
    return _PACKAGE.joinpath(*module.split(".")[1:])
