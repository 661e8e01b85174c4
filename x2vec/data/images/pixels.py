"""One image as a (height, width, 1 or 3) array: decoding, resizing and writing it."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from x2vec.compute.spill import spilled_join
from x2vec.compute.threads import spans
from x2vec.core.errors import DataError
from x2vec.data.files import replacing
from x2vec.data.sources import display_name, is_plain_file, open_bytes

# Raster formats only: Pillow would hand some others to an outside program.
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"),
    *(".pgm", ".ppm", ".pbm", ".pnm"),
)
WHITE = 255.0
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601
_ORIENTATION = 0x0112  # the EXIF tag; from 5 on, the image is stored on its side
_BLOCK = 1 << 20  # levels
_UNREADABLE = (OSError, SyntaxError, ValueError, EOFError, Image.DecompressionBombError)


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """An image of which only the header has been read. A fault in the rest is reported as one here is."""
    source: Path | io.BytesIO = path
    if not is_plain_file(path):
        with open_bytes(path) as stream:
            source = io.BytesIO(stream.read())
    try:
        with Image.open(source, formats=FORMATS) as image:
            yield image
    except Image.UnidentifiedImageError:
        raise DataError(
            f"{display_name(path)} is no image in any of the formats {', '.join(FORMATS)}."
        ) from None
    except _UNREADABLE as error:
        reason = (getattr(error, "strerror", None) or str(error)).rstrip(".")
        raise DataError(f"Cannot read the image {display_name(path)} ({reason}).") from None


def _on_its_side(image: Image.Image) -> bool:
    # Asking a PNG for tags that it has not shown would decode all of it.
    return "exif" in image.info and image.getexif().get(_ORIENTATION, 1) in (5, 6, 7, 8)


def shape_of(image: Image.Image) -> tuple[int, int]:
    """(height, width), the right way up."""
    return image.size if _on_its_side(image) else (image.height, image.width)


def has_no_white(image: Image.Image) -> bool:
    """Whether it holds 32-bit values, whose range the format does not state."""
    return image.mode == "F" or (image.mode, image.format) == ("I", "TIFF")


def decoded(image: Image.Image, shape: tuple[int, int] | None = None) -> np.ndarray:
    """The right way up and over white: uint8, or float32 from deeper formats.

    Levels run from 0 to 255, unless it `has_no_white`: then they are as stored.
    """
    scale = 1 if has_no_white(image) else WHITE / 65_535
    if shape is not None:  # a JPEG decodes several times faster at a fraction of its size
        image.draft(None, (4 * max(shape),) * 2)
    image.load()
    if image.getexif().get(_ORIENTATION, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        levels = np.asarray(image, np.float32)[..., None]
        if not np.isfinite(levels).all():
            raise DataError("An image has pixels that are not finite.")
        return resized(levels * scale, shape)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode not in ("L", "RGB"):
        image = image.convert("L" if image.mode == "1" else "RGB")
    if shape is not None and shape != image.size[::-1]:
        image = image.resize(shape[::-1], Image.Resampling.BILINEAR)
    return np.atleast_3d(np.asarray(image))


def white_of(pixels: np.ndarray, expected: float | None = None) -> float:
    """The value that stands for full brightness: `expected`, unless the pixels are far from it."""
    top = float(pixels.max(initial=0))
    if pixels.dtype == np.uint8:  # bytes of 0 and 1 are a mask, unless they are a dark image among others
        return 1.0 if top == 1 and expected in (None, 1) else WHITE
    if expected is not None and expected / 200 < top < expected * 8:
        return expected
    if top <= 8:
        return 1.0
    return WHITE if top <= 8 * WHITE else 65_535.0


def common_scale(images: Sequence[np.ndarray], unscaled: Sequence[bool]) -> list[float]:
    """Each image's factor. The `unscaled` share one, which brings them to the others' levels: 0 to 255."""
    is_mixed = any(unscaled) and not all(unscaled)
    scale = WHITE / max(map(white_of, compress(images, unscaled))) if is_mixed else 1
    return [scale if is_so else 1 for is_so in unscaled]


def blocks(stack: np.ndarray, pixels: int = 0) -> Iterator[np.ndarray]:
    """A few images at a time, even if each is to be resized to so many `pixels`."""
    return (stack[span] for span in spans(len(stack), _BLOCK // max(stack[0].size, pixels) + 1))


def converted(stack: np.ndarray, convert: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """`convert` of a stack of images, a block at a time: contiguous, and on disk if it is large."""
    first = convert(stack[:1])
    if first.shape[1:] == stack.shape[1:] and np.may_share_memory(first, stack) and stack.flags.c_contiguous:
        return stack
    return spilled_join(map(convert, blocks(stack)), first.dtype).reshape(-1, *first.shape[1:])


def levels_of(pixels: np.ndarray, white: float) -> tuple[float, float]:
    """What to draw as black and white. An array may be shifted, or use little of its range."""
    low, high = float(pixels.min()), float(pixels.max())
    return (0, white) if low == high or (low >= 0 and white / 4 < high <= white) else (low, high)


def resized(pixels: np.ndarray, shape: tuple[int, int] | None) -> np.ndarray:
    if shape is None or pixels.shape[:2] == shape:
        return pixels
    planes = pixels if pixels.dtype == np.uint8 else pixels.astype(np.float32, copy=False)
    images = (Image.fromarray(planes[..., channel]) for channel in range(pixels.shape[2]))
    return np.dstack([np.asarray(each.resize(shape[::-1], Image.Resampling.BILINEAR)) for each in images])


def has_colour(pixels: np.ndarray) -> bool:
    return pixels.shape[-1] == 3 and bool((pixels[..., 1:] != pixels[..., :1]).any())


def with_channels(pixels: np.ndarray, channels: int) -> np.ndarray:
    """One image or many, in grey (1) or colour (3)."""
    if pixels.shape[-1] == channels:
        return pixels
    if channels == 3:
        return pixels.repeat(3, axis=-1)
    if not has_colour(pixels):
        return pixels[..., :1]
    grey = (pixels @ _LUMA)[..., None]
    return grey.round().astype(np.uint8) if pixels.dtype == np.uint8 else grey


def write_image(path: Path, pixels: np.ndarray, low: float = 0, high: float = WHITE) -> None:
    """Write a PNG in which `low` is black and `high` white."""
    levels = ((pixels - low) * (WHITE / (high - low))).round().clip(0, WHITE).astype(np.uint8)
    with replacing(path) as scratch:
        Image.fromarray(levels[..., 0] if levels.shape[2:] == (1,) else levels).save(scratch, "PNG")
