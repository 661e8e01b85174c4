"""FAISS, loaded so that it is fast, and its files."""

import os
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np


def _import_faiss() -> ModuleType:
    """The wheel's OpenBLAS takes recent processors for very old ones, unless told otherwise as it loads."""
    found = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    best_first = {"X86_V4": "SkylakeX", "X86_V3": "Haswell"}
    core = next((name for level, name in best_first.items() if level in found), None)
    choose = core is not None and "OPENBLAS_CORETYPE" not in os.environ
    if choose:
        os.environ["OPENBLAS_CORETYPE"] = str(core)
    try:
        import faiss
    finally:
        if choose:
            del os.environ["OPENBLAS_CORETYPE"]
    return faiss


faiss: Any = _import_faiss()
address = faiss.swig_ptr

# Given fewer floats than this, FAISS compares a pair of vectors at a time, which is 10 to 60 times slower.
BATCH_CELLS = 2**17


def as_batch(vectors: np.ndarray, centroids: int) -> np.ndarray:
    """`vectors`, repeated if that gets them compared with so many centroids sooner."""
    repeats = -(-BATCH_CELLS // vectors.size)
    is_worth_it = 1 < repeats < 100 / vectors.shape[1] + 1 and len(vectors) * centroids > BATCH_CELLS
    return np.tile(vectors, (repeats, 1)) if is_worth_it else vectors


class faiss_threads:  # a generator's overhead would show in a single query
    """FAISS's thread count belongs to the calling thread, and so to the user's own FAISS calls too."""

    def __init__(self, count: int) -> None:
        self._count = count

    def __enter__(self) -> None:
        self._before = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(self._count)

    def __exit__(self, *error: object) -> None:
        faiss.omp_set_num_threads(self._before)


def write_index(index: Any, path: Path) -> None:
    """Through a Python file: FAISS's own writer can return normally from a full disk."""
    with path.open("wb") as file:
        file.write(faiss.serialize_index(index).data)


def read_index(path: Path) -> Any:
    try:
        return faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC)
    except RuntimeError as error:
        raise OSError(f"FAISS cannot read {path.name} ({str(error).rpartition(': ')[2].strip()})") from error
