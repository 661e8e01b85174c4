"""Images that come as arrays: in memory, or in .npy, .npz and IDX files."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from x2vec.core.errors import DataError, listed, quoted
from x2vec.data.images.pixels import converted, white_of
from x2vec.data.npy import array_in, arrays_in, bytes_of
from x2vec.data.sources import display_name, plain_suffix
from x2vec.data.tables.batch import readable

_IDX = re.compile(r"idx3[-_.]ubyte")  # the format of MNIST and its kin
_IDX_MAGIC = 0x803


def holds_arrays(path: Path) -> bool:
    return plain_suffix(path) in (".npy", ".npz") or bool(_IDX.search(path.name))


def load_arrays(path: Path, array: str | None) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """A file's images, and its columns with a value for each."""
    origin = display_name(path)
    data = bytes_of(path)
    if _IDX.search(path.name):
        return _from_idx(data, origin), {}
    if plain_suffix(path) == ".npy":
        return array_in(data, origin), {}
    return split_arrays(arrays_in(data, origin), array, origin)


def _from_idx(data: np.ndarray, origin: str) -> np.ndarray:
    magic, *shape = np.frombuffer(data[:16].tobytes().ljust(16), ">u4").tolist()
    if magic != _IDX_MAGIC or len(data) != 16 + math.prod(shape):
        raise DataError(f"{origin} is truncated, or is no IDX file of images.")
    return data[16:].reshape(shape)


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
            is_finite = np.isfinite(np.array([array.min(), array.max()], np.float32)).all()
        if not is_finite:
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
    dtype = np.uint8 if array.dtype == np.uint8 else np.float32
    white = white_of(array) if array.shape[3] == 4 else None

    def opaque(block: np.ndarray) -> np.ndarray:
        if white:
            opacity = block[..., 3:] / np.float32(white)
            block = block[..., :3] * opacity + white * (1 - opacity)
            block = block.round() if dtype == np.uint8 else block
        return block.astype(dtype, copy=False)

    return converted(array, opaque)
