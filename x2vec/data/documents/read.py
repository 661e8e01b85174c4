"""Documents with their keys, labels and tags."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts
from x2vec.core.errors import DataError, UsageError, listed
from x2vec.core.progress import notice
from x2vec.data.documents.settings import DocumentSettings
from x2vec.data.features.matrix import attributes_of, naming_columns
from x2vec.data.file_keys import file_keys, name_text
from x2vec.data.sources import expand_paths, plain_suffix
from x2vec.data.tables.attributes import ColumnTypes
from x2vec.data.tables.column import as_text
from x2vec.data.tables.keys import row_keys
from x2vec.data.tables.read import READERS, read_table
from x2vec.data.text._inputs import LIST_END, Stream, are_paths, open_streams

_LABEL_LENGTH = 80
# What lies beside the texts in a folder of notes.
_ATTACHED = re.compile(r"\.(png|jpe?g|gif|bmp|tiff?|webp|heic|svg|ico|mp[34]|m4a|wav|mov|pdf|docx?|pptx?)")


@dataclass(frozen=True)
class Documents:
    keys: pa.Array  # (n,) large_string
    texts: Sequence[str] | Sequence[list[str]]  # lists are tokens
    labels: pa.Array
    attributes: pa.Table | None = None
    tags: list[list[str]] | None = None  # from a column
    per: str | None = None  # what a document was, if they came from plain files


def is_table(sources: Any) -> bool:
    """Whether `sources` has columns, by its type or its files' suffixes."""
    if are_paths(sources):
        return all(plain_suffix(path) in (*READERS, ".csv", ".tsv") for path in expand_paths(sources))
    first = sources[0] if isinstance(sources, list | tuple) and sources else sources
    return isinstance(first, Mapping) or hasattr(sources, "columns")


def read_documents(
    sources: Any,
    settings: DocumentSettings,
    like: Mapping[str, Any] | None = None,
    types: ColumnTypes | None = None,
) -> Documents:
    """From paths, a table with `text_column`, or any iterable of texts or of token lists.

    `like` is an earlier reading's settings, whose key and label columns are used if the table has them.
    `types` are as for `read_attributes`.
    """
    if settings.text_column is not None:
        return _rows(sources, settings, settings.text_column, like or {}, types)
    sources = list(sources) if isinstance(sources, Iterator) else sources
    if are_paths(sources):
        if settings.per is None and is_table(sources):  # its header would become a document
            raise UsageError(
                "The input is a table. Name the column that holds its text with --text-column, "
                "or read it as plain text with --per line or --per file."
            )
        return _files(sources, settings)
    if is_table(sources):
        raise UsageError("The input is a table. Name the column that holds its text with text_column.")
    if settings.per is not None:
        raise UsageError("per is for files. Each text that is given in Python is one document.")
    (stream,), _ = open_streams(sources, settings, per_file=False)
    return numbered(_records(stream))


def numbered(texts: Sequence[str] | Sequence[list[str]], numbers: Sequence[int] | None = None) -> Documents:
    """Texts as they are, keyed by their places."""
    keys = pa.array(np.array(range(len(texts)) if numbers is None else numbers, np.int64))
    return Documents(
        keys.cast(pa.large_string()), texts, _openings(texts), per=None if numbers is None else "line"
    )


def _openings(texts: Sequence[str] | Sequence[list[str]]) -> pa.Array:
    def opening(text: str | list[str]) -> str | None:
        text = text if isinstance(text, str) else " ".join(text[:_LABEL_LENGTH])
        head = " ".join(text.lstrip()[: 2 * _LABEL_LENGTH].replace("\0", " ").split())
        return (head if len(head) <= _LABEL_LENGTH else head[: _LABEL_LENGTH - 3] + "...") or None

    return from_texts(list(map(opening, texts)))


def _records(stream: Stream) -> list[Any]:
    data = b"".join(stream.blocks)
    if stream.tokenized:
        return [list(filter(None, record.decode().split("\0"))) for record in data.split(LIST_END)[:-1]]
    if stream.lines:
        return [line.decode() for line in data.removesuffix(b"\0").splitlines()]
    return data.decode().split("\0")[:-1]


def _files(sources: Any, settings: DocumentSettings) -> Documents:
    paths = expand_paths(sources)
    given = [sources] if isinstance(sources, str | os.PathLike) else sources
    named = {Path(each).expanduser() for each in given}
    several = len(paths) > 1 or any(map(Path.is_dir, named))
    if attached := {path for path in paths if path not in named and _ATTACHED.fullmatch(plain_suffix(path))}:
        names = listed(sorted(name_text(path.name) for path in attached), 5)
        if not (paths := [path for path in paths if path not in attached]):
            raise DataError(f"None of these is plain text: {names}.")
        notice(f"Left out, as they are not plain text: {names}.")
    per_file = settings.per == "file" or (settings.per is None and several)
    texts = [text for stream in open_streams(paths, settings, per_file)[0] for text in _records(stream)]
    if not per_file:
        numbers = [number for number, text in enumerate(texts) if text and not text.isspace()]
        if not numbers:
            raise DataError("The text has no words.")
        return numbered([texts[number] for number in numbers], numbers)
    return Documents(from_texts(file_keys(paths)), texts, _openings(texts), per="file")


def _rows(
    sources: Any,
    settings: DocumentSettings,
    text_column: str,
    like: Mapping[str, Any],
    types: ColumnTypes | None,
) -> Documents:
    table = read_table(sources, settings)
    usual_key, usual_label = naming_columns(table, like)
    key, label = settings.key or usual_key, settings.label or usual_label
    texts = [text or "" for text in as_text(table.column(text_column).cells).to_pylist()]
    keys, labels = row_keys(table, key), _openings(texts) if label is None else table.text(label)
    attributes = attributes_of(table, key, label, text_column, types=types)
    tags = settings.tags and [_tags(cell or "") for cell in table.text(settings.tags).to_pylist()]
    return Documents(keys, texts, labels, attributes, tags or None)


def _tags(cell: str) -> list[str]:
    """The tags in `a, b`, `a|b`, `#a #b`, `<a><b>`, or a list as JSON or Python writes it."""
    if cell.startswith("[") and cell.endswith("]"):
        with suppress(ValueError):
            return [str(tag).strip() for tag in json.loads(cell) if tag not in (None, "")]
        parts = [tag.strip(" '\"") for tag in re.split(r",|'\s+'", cell[1:-1])]
    elif cell.startswith("<") and cell.endswith(">"):
        parts = cell[1:-1].split("><")
    else:
        parts = re.split(r"[,;|\n]|\s(?=#)", cell)
    return [tag for part in parts if (tag := part.strip())]
