"""Vectors from a file or a Python object. No pickle is ever loaded."""

import io
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from x2vec.compute.arrow import from_texts
from x2vec.core.errors import DataError, UsageError, listed
from x2vec.core.options import flag
from x2vec.core.progress import notice
from x2vec.data.npy import array_in, arrays_in, bytes_of, refuse_pickle
from x2vec.data.open_databases import DATABASE_SUFFIXES
from x2vec.data.sources import (
    STDIN,
    decoding,
    display_name,
    expand_paths,
    is_plain_file,
    open_bytes,
    plain_suffix,
)
from x2vec.data.text.settings import table_options
from x2vec.data.vectors import _binary
from x2vec.data.vectors._checks import CUT_KEYS, as_keys, as_matrix, checked, row_numbers
from x2vec.data.vectors._companions import companion_path, with_companion
from x2vec.data.vectors._lines import HEADER, read_lines, trailing_numbers
from x2vec.data.vectors.settings import TYPED_SUFFIXES, ImportSettings
from x2vec.data.vectors.vector_set import Subwords, VectorSet

_TABLE_FORMATS = ("table", "parquet", "csv", "jsonl")
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", *TYPED_SUFFIXES, *DATABASE_SUFFIXES)
_PICKLE = re.compile(rb"\x80[\x02-\x05]|c[\w.]+\n\w+\n[pq]|\([dl]p\d+\n|[]}]q[\x00\x01]")
_HEAD = 1 << 22  # holds a line of the greatest dim
_USED_BY = {
    "key": _TABLE_FORMATS,
    "label": _TABLE_FORMATS,
    "vector": _TABLE_FORMATS,
    "keys": ("npy", "projector"),
    "numbers_in_keys": ("word2vec", "glove"),
}


def read_vectors(source: Any, settings: ImportSettings, types: Mapping[str, str] | None = None) -> VectorSet:
    """Checked vectors from a path, `(keys, matrix)`, a matrix, a dict, gensim's vectors, or a table.

    `types` are those of the columns of a space that the vectors are to join; see `read_attributes`.
    """
    if not isinstance(source, str | os.PathLike):
        return checked("The input", _from_object("The input", source, settings, types), settings)
    paths = expand_paths(source)
    if len(paths) > 1 and not all(plain_suffix(path) in _TABLE_SUFFIXES for path in paths):
        raise DataError(
            f"{display_name(Path(source))} is {len(paths):,} files. Name one: {listed(paths, 5)}."
        )
    name = display_name(paths[0] if len(paths) == 1 else Path(source))
    return checked(name, _from_files(name, paths, settings, types), settings)


def _check_used(settings: ImportSettings, file_format: str) -> None:
    unused = [
        name for name, users in _USED_BY.items() if getattr(settings, name) and file_format not in users
    ]
    if unused := unused or ([] if file_format == "table" else table_options(settings)):
        raise UsageError(f"{flag(unused[0])} does not apply to {file_format} input.")


def _from_table(
    name: str, source: Any, settings: ImportSettings, types: Mapping[str, str] | None
) -> VectorSet:
    from x2vec.data.vectors._tables import read_vector_table

    _check_used(settings, "table")
    return read_vector_table(name, source, settings, types)


def _from_object(
    name: str, source: Any, settings: ImportSettings, types: Mapping[str, str] | None
) -> VectorSet:
    if hasattr(source, "columns"):
        return _from_table(name, source, settings, types)
    _check_used(settings, "in-memory")
    if isinstance(source, VectorSet):
        return source._replace(keys=as_keys(name, source.keys), vectors=as_matrix(name, source.vectors))
    source = getattr(source, "wv", source)  # a whole gensim model
    if hasattr(source, "index_to_key"):
        return _of_gensim(name, source)
    if hasattr(source, "iloc"):  # a pandas series of vectors
        keys, values = source.index, source
    elif isinstance(source, Mapping):
        keys, values = list(source), list(source.values())
    elif isinstance(source, tuple | list) and len(source) == 2 and not _is_row(source[1]):
        keys, values = source
    else:
        keys, values = None, source
    matrix = as_matrix(name, values)
    key_type = "integer" if hasattr(keys, "is_unique") and keys.dtype.kind in "iu" else None  # of pandas
    return VectorSet(
        row_numbers(len(matrix)) if keys is None else as_keys(name, keys), matrix, key_type=key_type
    )


def _of_gensim(name: str, keyed: Any) -> VectorSet:
    found = VectorSet(as_keys(name, keyed.index_to_key), as_matrix(name, keyed.vectors))
    counts = keyed.expandos.get("count")
    # For a file that has none, gensim makes them up: n, n - 1 and so on.
    if counts is not None and not np.array_equal(counts, np.arange(len(counts), 0, -1)):
        found = found._replace(counts=counts[: len(found.keys)].astype(np.int64))
    if getattr(keyed, "bucket", 0) and keyed.max_n:
        found = found._replace(subwords=Subwords(keyed.vectors_ngrams, keyed.min_n, keyed.max_n))
    return found


def _is_row(values: Any) -> bool:
    flat = isinstance(values, list | tuple) or (isinstance(values, np.ndarray) and values.ndim == 1)
    return flat and len(values) > 0 and np.isscalar(values[0])


def _from_files(
    name: str, paths: list[Path], settings: ImportSettings, types: Mapping[str, str] | None
) -> VectorSet:
    path, suffix, file_format = paths[0], plain_suffix(paths[0]), settings.file_format
    if not file_format and suffix == ".tsv" and (settings.keys or companion_path(path, "projector").exists()):
        file_format = "projector"
    if file_format in _TABLE_FORMATS or (not file_format and suffix in _TABLE_SUFFIXES):
        return _from_table(name, paths, settings, types)
    with open_bytes(path) as opened, decoding(path, settings.encoding):
        stream = io.BufferedReader(opened, _HEAD)  # type: ignore[type-var]
        try:
            head = stream.peek(_HEAD)
            if _PICKLE.match(head):
                raise refuse_pickle(name)
            return _from_stream(name, path, stream, file_format or _recognise(head, suffix), settings)
        finally:
            stream.detach()  # closing it would close stdin


def _recognise(head: bytes, suffix: str) -> str:
    if head.startswith(b"\x93NUMPY") or suffix == ".npy":
        return "npy"
    if head.startswith(b"PK\3\4") or suffix == ".npz":
        return "npz"
    if head.startswith(_binary.FASTTEXT_MAGIC) or head[2:4] == head[6:8] == b"\0\0":
        return "fasttext"
    first, *lines = head.split(b"\n", 4)[:4]
    if header := HEADER.fullmatch(first.decode("latin-1")):
        is_text = bool(lines) and trailing_numbers(lines[0].decode("latin-1")) >= int(header[2])
        if not is_text and (suffix == ".bin" or re.search(rb"[\x00-\x08\x0e-\x1f]", head[:4096])):
            return "word2vec-binary"
    return "glove"  # `read_lines` sees a header for itself, after decoding


def _from_stream(
    name: str, path: Path, stream: IO[bytes], file_format: str, settings: ImportSettings
) -> VectorSet:
    _check_used(settings, file_format)
    if file_format == "fasttext":
        return _binary.read_fasttext(name, stream, settings)
    if file_format == "word2vec-binary":
        return _binary.read_word2vec(name, stream, settings)
    if file_format == "npz":
        return _of_arrays(name, arrays_in(bytes_of(path if is_plain_file(path) else stream), name))
    if file_format == "npy":
        matrix = as_matrix(name, array_in(bytes_of(path if is_plain_file(path) else stream), name))
        found = VectorSet(row_numbers(len(matrix)), matrix)
    else:
        text = io.TextIOWrapper(stream, settings.encoding, CUT_KEYS)
        try:
            found = read_lines(name, text, settings, keyed=file_format != "projector")
        finally:
            text.detach()
        if file_format != "projector":
            return found

    companion = settings.keys or companion_path(path, file_format)
    if not settings.keys:
        if path == STDIN or not companion.exists():
            return found
        notice(f"The keys come from {display_name(companion)}.")
    return with_companion(found, companion, file_format, settings)


def _of_arrays(name: str, arrays: dict[str, np.ndarray]) -> VectorSet:
    """Those named `vectors` and `keys`, or else the only matrix and the only list of text."""
    matrices = ["vectors"] if "vectors" in arrays else [n for n, array in arrays.items() if array.ndim == 2]
    lists = [n for n, array in arrays.items() if array.ndim == 1 and (n != "labels" or len(arrays) == 2)]
    texts = [n for n in lists if arrays[n].dtype.kind in "US"]
    named = [n for n in ("keys", "ids") if n in arrays][:1] or texts
    if len(matrices) != 1 or len(named) > 1:
        holds = listed(arrays) or "no arrays"
        raise DataError(f'{name} should hold a matrix "vectors" and a list "keys", but holds {holds}.')
    matrix = as_matrix(name, arrays[matrices[0]])
    keys, labels = row_numbers(len(matrix)), None
    if named:
        found = arrays[named[0]]
        keys = as_keys(name, np.strings.decode(found) if found.dtype.kind == "S" else found)
    if "labels" in arrays and named != ["labels"] and arrays["labels"].shape == (len(matrix),):
        labels = from_texts([str(label) or None for label in arrays["labels"].tolist()])
    return VectorSet(keys, matrix, labels, metric=str(arrays["metric"]) if "metric" in arrays else None)
