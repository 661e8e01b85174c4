"""Vectors for other tools. What is written reads back exactly; a key that would not is an error."""

import bz2
import gzip
import lzma
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import contiguous, to_numpy
from x2vec.core.errors import DataError, UsageError, quoted
from x2vec.data.files import replacing
from x2vec.data.sources import COMPRESSIONS, STDIN, display_name, plain_suffix
from x2vec.data.vectors._companions import companion_path
from x2vec.data.vectors._writers import WRITERS
from x2vec.data.vectors.settings import ExportSettings
from x2vec.data.vectors.vector_set import VectorSet

_BY_SUFFIX = {
    ".txt": "word2vec",
    ".vec": "word2vec",
    ".bin": "word2vec-binary",
    ".npy": "npy",
    ".npz": "npz",
    ".parquet": "parquet",
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".tsv": "projector",
}

# What a format's keys cannot hold: a pattern, and its name. Readers drop a byte-order mark at the start.
_SPACES = r"[ \t\n\v\f\r]"
_SPACE, _EMPTY, _MARK = (_SPACES, "has a space"), ("^$", "is empty"), (r"^\x{feff}", "has a byte-order mark")
_CONTROL = (r"[\x00-\x08\x0e-\x1f]", "has a control character")  # it would pass for a binary file
_FORBIDDEN = {
    "word2vec": [_SPACE, _EMPTY, _CONTROL],
    "word2vec-binary": [_SPACE],
    "glove": [_SPACE, _EMPTY, _MARK, _CONTROL],
    "npy": [(r"[\n\r]", "has a line end"), _EMPTY, _MARK],
    "csv": [_EMPTY],
    "jsonl": [_EMPTY],
    "npz": [(r"\x00$", "ends in a NUL")],
    "projector": [(r"[\t\n\r]", "has a tab or a line end"), (r"^\s*$", "is blank"), _MARK],
}


def write_vectors(
    path: str | os.PathLike[str], vector_set: VectorSet, settings: ExportSettings
) -> list[Path]:
    """Write whole files or none, and return their paths: .npy and Projector's format take two."""
    path = Path(path).expanduser()
    file_format = settings.file_format or _BY_SUFFIX.get(plain_suffix(path))
    if not file_format or path.suffix.lower() == ".zip":
        raise UsageError(
            f"{quoted(path.name)} does not end in a suffix that can be written: {', '.join(_BY_SUFFIX)}, "
            "each optionally with .gz, .bz2, .xz or .zst. Rename it, or use --file-format."
        )
    if file_format == "npz" and path.suffix.lower() in COMPRESSIONS:
        raise UsageError(f"An .npz file is an archive already. Leave out {path.suffix}.")
    vector_set = vector_set._replace(keys=_held_keys(vector_set.keys, file_format, settings))
    paths = [path, companion_path(path, file_format)] if file_format in ("npy", "projector") else [path]
    if path == STDIN and len(paths) > 1:
        raise UsageError(f"The {file_format} format takes two files, so it cannot go to standard output.")
    try:
        with ExitStack() as opened:
            WRITERS[file_format](vector_set, *(opened.enter_context(_output(each)) for each in paths))
    except BrokenPipeError:
        raise
    except OSError as error:
        reason = os.strerror(error.errno).lower() if error.errno else error
        raise DataError(f"Cannot write {display_name(path)}: {reason}.") from None
    return paths


def _held_keys(keys: pa.Array, file_format: str, settings: ExportSettings) -> pa.Array:
    keys = contiguous(keys.cast(pa.large_string()))
    if settings.replace_spaces:
        replaced = pc.replace_substring_regex(keys, _SPACES, settings.replace_spaces.replace("\\", "\\\\"))
        values, counts = pc.value_counts(replaced).flatten()
        if len(values) < len(keys):
            key = quoted(values[int(to_numpy(counts).argmax())].as_py())
            raise DataError(f"--replace-spaces would make two keys {key}. Choose another replacement.")
        keys = replaced
    for pattern, what in _FORBIDDEN.get(file_format, []):
        if len(found := keys.filter(pc.match_substring_regex(keys, pattern))):
            other = ", or use --replace-spaces _" if pattern == _SPACES else ""
            raise DataError(
                f"The {file_format} format cannot hold the key {quoted(found[0].as_py())}, which {what} "
                f"({len(found):,} such in all). Export to .parquet{other}."
            )
    return keys


@contextmanager
def _output(path: Path) -> Iterator[IO[bytes]]:
    if path == STDIN:
        yield sys.stdout.buffer
        return
    compressors: dict[str, Callable[[IO[bytes]], Any]] = {
        ".gz": lambda file: gzip.GzipFile("", "wb", 1, file, 0),  # digits gain little from more effort
        ".bz2": partial(bz2.open, mode="wb"),
        ".xz": partial(lzma.open, mode="wb", preset=0),
        ".zst": partial(pa.CompressedOutputStream, compression="zstd"),
    }
    compress = compressors.get(path.suffix.lower(), lambda file: file)
    with replacing(path) as scratch, scratch.open("wb") as file, compress(file) as stream:
        yield stream
