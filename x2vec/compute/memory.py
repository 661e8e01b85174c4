"""Refusing a step that cannot fit in memory, before the system kills the process for it."""

import math
import os
import re
from pathlib import Path

from x2vec.core.errors import DataError
from x2vec.core.sizes import size_in_bytes, size_text

_MEMINFO = Path("/proc/meminfo")
_CGROUP = Path("/sys/fs/cgroup")
# A container's limit, its use and its statistics, under cgroup v2 and v1.
_CGROUP_FILES = (
    ("memory.max", "memory.current", "memory.stat"),
    ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes", "memory/memory.stat"),
)


def _figure(name: str, path: Path) -> int | None:
    found = re.search(rf"^{name}:?\s+(\d+)", path.read_text(), re.MULTILINE) if path.exists() else None
    return int(found[1]) if found else None


def available_memory() -> float:
    """The bytes that this process can still take, given the machine and its container's limit."""
    free = math.inf
    if (kilobytes := _figure("MemAvailable", _MEMINFO)) is not None:
        free = kilobytes * 1024
    elif hasattr(os, "sysconf"):
        free = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for names in _CGROUP_FILES:
        limit, used, statistics = (_CGROUP / name for name in names)
        if limit.exists() and used.exists() and (most := limit.read_text().strip()) != "max":
            # Cached files count as used, but are given up on demand.
            cached = sum(_figure(name, statistics) or 0 for name in ("inactive_file", "active_file"))
            free = min(free, int(most) - int(used.read_text()) + cached)
    return max(free, 0)


def memory_budget(memory: str | None) -> float:
    """The bytes that `--memory` allows a step to work in: by default, a quarter of those that are free."""
    return available_memory() / 4 if memory is None else size_in_bytes(memory)


def require_memory(bytes: float, what: str, alternative: str) -> None:
    """Raise a `DataError` unless `bytes` more are free.

    `what` is the subject of a sentence ("Average linkage of 90,000 keys"), and `alternative` a whole one.
    """
    if bytes > (free := available_memory()):
        raise DataError(
            f"{what} needs about {size_text(bytes)} of memory, and {size_text(free)} is free. {alternative}"
        )
