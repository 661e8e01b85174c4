"""NumPy's files. `np.load` would take memory for what a header claims, and not for what is there."""

import io
import math
import shutil
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy

from x2vec.compute.spill import Spool
from x2vec.core.errors import DataError
from x2vec.data.sources import is_plain_file, open_bytes


def refuse_pickle(origin: str) -> DataError:
    return DataError(
        f"{origin} is a pickle or holds pickled objects, which can run any code and are never loaded. If you "
        "trust it, load it in Python and pass the object, or save it in another format."
    )


def bytes_of(source: Path | IO[bytes]) -> np.ndarray:
    """All of a file or stream: mapped, unless it is small."""
    if isinstance(source, Path):
        if is_plain_file(source) and source.stat().st_size > 1 << 24:
            return np.asarray(np.memmap(source, np.uint8, "r"))
        with open_bytes(source) as stream:
            return bytes_of(stream)
    spool = Spool()
    shutil.copyfileobj(source, spool, 1 << 20)
    return spool.array()


def array_in(data: np.ndarray, origin: str) -> np.ndarray:
    """A view of the array in the bytes of a .npy file."""
    head = io.BytesIO(data[: 1 << 17].tobytes())
    try:
        is_first = npy.read_magic(head)[0] == 1
        shape, by_column, dtype = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(head)
    except (ValueError, SyntaxError, TypeError, TokenError):
        raise DataError(f"{origin} is truncated, or is not a NumPy file.") from None
    if dtype.hasobject:
        raise refuse_pickle(origin)
    if min(shape, default=0) < 0 or math.prod(shape) * max(dtype.itemsize, 1) > len(data) - head.tell():
        raise DataError(f"{origin} is truncated: it is too short for an array of shape {shape}.")
    return np.ndarray(shape, dtype, data, head.tell(), order="F" if by_column else "C")


def arrays_in(data: np.ndarray, origin: str) -> dict[str, np.ndarray]:
    """Those in the bytes of an .npz file."""
    try:
        with zipfile.ZipFile(pa.BufferReader(data)) as archive:
            if any(name.endswith(".pkl") for name in archive.namelist()):  # what PyTorch saves
                raise refuse_pickle(origin)
            return {
                name.removesuffix(".npy"): array_in(bytes_of(archive.open(name)), f"{name} in {origin}")
                for name in archive.namelist()
                if name.endswith(".npy")
            }
    except DataError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
        pa.ArrowException,
        OSError,
    ) as error:
        if getattr(error, "errno", None):
            raise
        raise DataError(f"{origin} is truncated or damaged ({error}).") from None
