"""Images that come as arrays: in memory, or in .npy, .npz and IDX files."""

import io
import math
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from x2vec.core.errors import DataError, listed, quoted
from x2vec.data.images.pixels import white_of
from x2vec.data.sources import display_name, is_plain_file, open_bytes, plain_suffix
from x2vec.data.tables.batch import readable

_IDX = re.compile(r"idx3[-_.]ubyte")  # the format of MNIST and its kin
_IDX_MAGIC = 0x803


def holds_arrays(path: Path) -> bool:
    return plain_suffix(path) in (".npy", ".npz") or bool(_IDX.search(path.name))


def load_arrays(path: Path, array: str | None) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """A file's images, and its columns with a value for each."""
    origin, source = display_name(path), path
    if _IDX.search(path.name) or not is_plain_file(path):
        with open_bytes(path) as stream:
            data = stream.read()
        if _IDX.search(path.name):
            return _from_idx(data, origin), {}
        source = io.BytesIO(data)  # type: ignore[assignment]
    with readable(origin, "NumPy arrays", ValueError, OSError, EOFError, zipfile.BadZipFile):
        found = np.load(source, allow_pickle=False)
        if not isinstance(found, Mapping):
            return found, {}
        with found:  # type: ignore[attr-defined]
            return split_arrays(dict(found), array, origin)


def _from_idx(data: bytes, origin: str) -> np.ndarray:
    magic, *shape = np.frombuffer(data[:16].ljust(16), ">u4").tolist()
    if magic != _IDX_MAGIC or len(data) != 16 + math.prod(shape):
        raise DataError(f"{origin} is truncated, or is no IDX file of images.")
    return np.frombuffer(data, np.uint8, offset=16).reshape(shape)


def as_array(values: Any, origin: str) -> np.ndarray:
    with readable(origin, "an array", ValueError, TypeError):
        return np.asarray(values)


def split_arrays(
    arrays: Mapping[str, Any], array: str | None, origin: str
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    found = {str(name): as_array(values, origin) for name, values in arrays.items()}
    if array is not None and array not in found:
        raise DataError(f"{origin} has no array {quoted(array)}. Its arrays are {listed(found)}.")
    deepest = max((values.ndim for values in found.values()), default=0)
    stacks = [array] if array else [name for name in found if found[name].ndim >= min(max(deepest, 2), 3)]
    if len(stacks) != 1:
        raise DataError(
            f"Name the images in {origin} with --array. Its arrays are {listed(found) or 'none'}."
        )
    images = found.pop(stacks[0])
    fitting = (images.shape[:1], (*images.shape[:1], 1))
    return images, {name: values.ravel() for name, values in found.items() if values.shape in fitting}


def stacked(
    array: np.ndarray, origin: str, shape: tuple[int, int] | None, single: bool = False
) -> np.ndarray:
    """(n, height, width, 1 or 3). Flat rows take `shape`; and so does one image, or any if `single`."""
    if array.dtype.kind not in "biuf" or not array.size:
        raise DataError(f"{origin} should hold images as numbers, and holds {array.size:,} of {array.dtype}.")
    if array.dtype.kind == "f":
        with np.errstate(over="ignore"):
            array = array.astype(np.float32, copy=False)
        if not np.isfinite([array.min(), array.max()]).all():
            raise DataError(f"{origin} has pixels that are not finite.")
    given = array.shape
    if single or (given[:2] == shape and given[2:] in ((), (1,), (3,), (4,))):
        array = array[None]
    elif array.ndim <= 2 and shape and given[-1:] in ((math.prod(shape),), (3 * math.prod(shape),)):
        array = array.reshape(-1, *shape, given[-1] // math.prod(shape))
    if array.ndim == 3:
        array = array[..., None]
    elif array.ndim == 4 and array.shape[3] not in (1, 3, 4) and array.shape[1] in (1, 3, 4):
        array = array.transpose(0, 2, 3, 1)
    if array.ndim != 4 or array.shape[3] not in (1, 3, 4):
        flat = f"a row of {math.prod(shape):,} pixels for each" if shape else "flat rows with --size"
        wanted = "one image" if single else f"(images, height, width), with channels or without, or {flat}"
        raise DataError(f"{origin} has the shape {given}. It should be {wanted}.")
    if array.shape[3] == 4:
        white = white_of(array)
        opacity = array[..., 3:] / np.float32(white)
        over_white = array[..., :3] * opacity + white * (1 - opacity)
        array = over_white.round().astype(np.uint8) if array.dtype == np.uint8 else over_white
    return array if array.dtype == np.uint8 else array.astype(np.float32, copy=False)
