"""A collection of images, from files or arrays, as one array of one size."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from PIL import Image

from x2vec.compute.arrow import from_texts
from x2vec.compute.memory import require_memory
from x2vec.compute.spill import budget, spilled_join
from x2vec.compute.threads import in_threads, spans
from x2vec.core import progress
from x2vec.core.errors import DataError, UsageError, listed
from x2vec.data.file_keys import file_keys, name_text
from x2vec.data.images import arrays, pixels
from x2vec.data.images.settings import ImageSettings
from x2vec.data.sources import display_name, expand_paths, plain_suffix
from x2vec.data.tables.cell_store import CellStore
from x2vec.data.tables.read import names_files

# PCA factorises a square of the images or of the pixels, whichever are fewer. One of the two stays small.
_MOST_PIXELS, _MANY_IMAGES, _MOST_PIXELS_OF_MANY = 128 * 128, 8000, 52 * 52
_SIZE_SAMPLE = 1000
_FEW_SIZES = 10  # enough to tell whether the images are small
_FEW_IMAGES = 4096  # so many may be in memory at once; the rest can lie on disk
_SMALL_IMAGE = 200 * 200  # decoding one is mostly Python, which threads only slow down


class Form(NamedTuple):
    """What training made of its images, and new ones are brought to."""

    height: int
    width: int
    channels: int
    white: float


class Images(NamedTuple):
    keys: pa.Array
    pixels: np.ndarray  # (n, height, width, channels), uint8 or float32
    white: float
    attributes: pa.Table | None = None
    numbered: bool = False  # whether the keys are places in an array

    @property
    def form(self) -> Form:
        _, height, width, channels = self.pixels.shape
        return Form(height, width, channels, self.white)


class _Decoded(NamedTuple):
    levels: np.ndarray  # of one image, or of a stack of like ones
    resized: int
    unscaled: bool


def read_images(
    sources: Any, settings: ImageSettings, form: Form | None = None, threads: int | None = None
) -> Images:
    """Files are keyed by their path below the folder that holds them all, and arrays by number."""
    shape = (form.height, form.width) if form else settings.shape
    if isinstance(sources, Image.Image):
        sources = [sources]
    elif isinstance(sources, Iterator):
        sources = list(sources)
    if names_files(sources):
        found = _from_paths(sources, settings, shape, form, threads)
    elif isinstance(sources, Mapping):
        found = _from_arrays(
            [arrays.split_arrays(sources, settings.array, "The input")], "The input", shape, form
        )
    elif hasattr(sources, "__array__"):
        found = _from_arrays([(np.asarray(sources), {})], "The array", shape, form)
    elif isinstance(sources, Iterable):
        found = _from_arrays([(_one(each, shape), {}) for each in sources], "The input", shape, form)
    else:
        raise UsageError(f"Images are paths or arrays, not a {type(sources).__name__}.")
    if form:
        colour = form.channels == 3
    else:
        colour = not settings.grey and any(map(pixels.has_colour, pixels.blocks(found.pixels)))
    white = form.white if form else found.white

    def formed(block: np.ndarray) -> np.ndarray:
        block = pixels.with_channels(block, 3 if colour else 1)
        return block if white == found.white else block * np.float32(white / found.white)

    return found._replace(pixels=pixels.converted(found.pixels, formed), white=white)


def read_image(source: Any) -> tuple[np.ndarray, float]:
    """One image at its own size, as (height, width, 1 or 3), and the value of its white."""
    if isinstance(source, str | os.PathLike):
        paths = expand_paths(source)
        if len(paths) > 1:
            raise UsageError(f"Give one image. {display_name(Path(source))} holds {len(paths):,} files.")
        if not arrays.holds_arrays(paths[0]):
            with pixels.opened(paths[0]) as image:
                found = pixels.decoded(image)
                white = pixels.white_of(found) if pixels.has_no_white(image) else pixels.WHITE
            return pixels.with_channels(found, 3 if pixels.has_colour(found) else 1), white
        source = arrays.load_arrays(paths[0], None)[0]
    found = _one(source, None)[0]
    return found, pixels.white_of(found)


def _one(image: Any, shape: tuple[int, int] | None) -> np.ndarray:
    if isinstance(image, Image.Image):
        return pixels.decoded(image)[None]
    array = arrays.as_array(image, "An image")
    return arrays.stacked(array, "An image", shape, single=array.ndim > 1)


def _default_shape(shapes: Counter[tuple[int, int]], count: int) -> tuple[int, int]:
    height, width = max(shapes, key=lambda shape: (shapes[shape], shape))
    shrink = math.sqrt((_MOST_PIXELS if count <= _MANY_IMAGES else _MOST_PIXELS_OF_MANY) / (height * width))
    return (height, width) if shrink >= 1 else (max(round(height * shrink), 1), max(round(width * shrink), 1))


def _check_memory(count: int, shape: tuple[int, int]) -> None:
    what = f"Working on {count:,} images of {shape[1]}x{shape[0]}"
    require_memory(6 * min(count, _FEW_IMAGES) * math.prod(shape), what, "Use a smaller --size.")


def _alike(stacks: list[np.ndarray], unscaled: list[bool], shape: tuple[int, int]) -> np.ndarray:
    """The stacks as one, of one size, number of channels and scale."""
    if len(stacks) == 1 and stacks[0].shape[1:3] == shape:
        return stacks[0]
    channels = max(stack.shape[3] for stack in stacks)

    def brought(block: np.ndarray, scale: float) -> np.ndarray:
        block = block if scale == 1 else block * scale
        if block.shape[1:3] != shape:
            block = np.stack([pixels.resized(each, shape) for each in block])
        return pixels.with_channels(block, channels)

    scaled = zip(stacks, pixels.common_scale(stacks, unscaled), strict=True)
    blocks = (brought(b, scale) for stack, scale in scaled for b in pixels.blocks(stack, math.prod(shape)))
    return spilled_join(blocks, np.result_type(*{stack.dtype for stack in stacks})).reshape(
        -1, *shape, channels
    )


def _announce(resized: int, count: int, shape: tuple[int, int]) -> None:
    if resized:
        progress.notice(f"{resized:,} of {count:,} images were resized to {shape[1]}x{shape[0]}.")


def _from_arrays(
    parts: list[tuple[np.ndarray, dict[str, np.ndarray]]],
    origin: str,
    shape: tuple[int, int] | None,
    form: Form | None,
) -> Images:
    if not parts:
        raise DataError("No image was given.")
    stacks = [arrays.stacked(images, origin, shape) for images, _ in parts]
    # Matplotlib reads a JPEG as bytes, and a PNG as floats from 0 to 1.
    has_bytes = len(stacks) > 1 and any(stack.dtype == np.uint8 and stack.max() > 1 for stack in stacks)
    unscaled = [has_bytes and stack.dtype != np.uint8 for stack in stacks]
    shapes: Counter[Any] = Counter()
    for stack in stacks:
        shapes[stack.shape[1:3]] += len(stack)
    count = shapes.total()
    shape = shape or _default_shape(shapes, count)
    if shapes[shape] < count:
        _check_memory(count, shape)
    _announce(count - shapes[shape], count, shape)
    levels = _alike(stacks, unscaled, shape)
    names = [name for name in parts[0][1] if all(name in columns for _, columns in parts)]
    attributes = None
    if names:
        from x2vec.data.tables.attributes import read_attributes
        from x2vec.data.tables.read import read_table
        from x2vec.data.tables.settings import TableSettings

        columns = {name: np.concatenate([part[1][name] for part in parts]) for name in names}
        table = read_table(columns, TableSettings.parse({}))
        attributes = read_attributes(table, table.names)
    keys = pa.array(np.arange(count)).cast(pa.large_string())
    return Images(keys, levels, pixels.white_of(levels, form.white if form else None), attributes, True)


def _from_paths(
    sources: Any,
    settings: ImageSettings,
    shape: tuple[int, int] | None,
    form: Form | None,
    threads: int | None,
) -> Images:
    named = [
        Path(each).expanduser() for each in ([sources] if isinstance(sources, str | os.PathLike) else sources)
    ]
    paths, own = expand_paths(sources), set(named)
    # `plain_suffix` looks into the file system, which costs as much as decoding a small image.
    others = [path for path in paths if path.suffix.lower() not in pixels.SUFFIXES]
    stacks = list(filter(arrays.holds_arrays, others))
    # A file that was asked for by name must be an image. In a folder, others lie beside the images.
    unwanted = {path for path in others if path not in own and plain_suffix(path) not in pixels.SUFFIXES}
    unwanted.update(stacks)
    files = [path for path in paths if path not in unwanted]
    if files and own.intersection(stacks):
        raise UsageError("Give image files or files of arrays, not both.")
    if not files and not stacks:
        raise DataError(f"None of these is an image: {listed(path.name for path in paths[:5])}.")
    used = set(files or stacks)
    if skipped := [name_text(path.name) for path in paths if path not in used]:
        progress.notice(f"Left out, as their names are not those of images: {listed(skipped, 5)}.")
    if not files:
        origin = display_name(stacks[0]) if len(stacks) == 1 else "One of the files"
        return _from_arrays(
            [arrays.load_arrays(path, settings.array) for path in stacks], origin, shape, form
        )
    keys = file_keys(files, [path for path in named if path.is_dir()])
    folders = [key.rpartition("/")[0] or None for key in keys]
    attributes = pa.table([from_texts(folders)], ["folder"]) if any(folders) else None
    levels, is_scaled = _decode(files, shape, threads)
    white = pixels.WHITE if is_scaled else pixels.white_of(levels, form.white if form else None)
    return Images(from_texts(keys), levels, white, attributes)


def _decode(files: list[Path], shape: tuple[int, int] | None, threads: int | None) -> tuple[np.ndarray, bool]:
    """The pixels, and whether their levels run from 0 to 255."""
    shapes: Counter[tuple[int, int]] = Counter()
    for path in files[:: len(files) // (_FEW_SIZES if shape else _SIZE_SAMPLE) + 1]:
        with pixels.opened(path) as image:
            shapes[pixels.shape_of(image)] += 1
    shape = shape or _default_shape(shapes, len(files))
    threads = 1 if math.prod(shapes.most_common(1)[0][0]) < _SMALL_IMAGE else threads
    _check_memory(len(files), shape)
    cell_store = CellStore(budget() / 5)

    def one(path: Path) -> _Decoded:
        with pixels.opened(path) as image:
            resized = pixels.shape_of(image) != shape
            return _Decoded(pixels.decoded(image, shape), resized, pixels.has_no_white(image))

    def work(span: slice) -> list[_Decoded]:
        stacks = []
        alike = groupby(map(one, files[span]), lambda d: (d.unscaled, d.levels.shape, d.levels.dtype))
        for (unscaled, *_), group in alike:
            levels, resized, _ = zip(*group, strict=True)
            stack = np.array(levels)
            stacks.append(
                _Decoded(cell_store.keep(stack.ravel()).reshape(stack.shape), sum(resized), unscaled)
            )
        return stacks

    decoded, batches = [], spans(len(files), 32 if threads == 1 else 8)
    with progress.task("Reading", len(files), "images") as task:
        for batch in map(work, batches) if threads == 1 else in_threads(work, batches, threads):
            decoded += batch
            task.advance(sum(len(stack.levels) for stack in batch))
    images, resized, unscaled = map(list, zip(*decoded, strict=True))
    _announce(sum(resized), len(files), shape)
    return _alike(images, unscaled, shape), not all(unscaled)
