"""Documents with their keys, labels and tags."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from x2vec.compute.arrow import from_texts
from x2vec.core.errors import DataError, UsageError, listed
from x2vec.core.options import several
from x2vec.core.progress import notice
from x2vec.data.documents.settings import DocumentSettings
from x2vec.data.features.matrix import attributes_of, naming_columns
from x2vec.data.file_keys import file_keys, name_text
from x2vec.data.sources import expand_paths, plain_suffix
from x2vec.data.tables.attributes import ColumnTypes
from x2vec.data.tables.frames import index_of
from x2vec.data.tables.keys import are_numbered, index_keys, row_keys
from x2vec.data.tables.read import READERS, read_table
from x2vec.data.text._inputs import Record, are_paths, check_not_tables, file_text, records
from x2vec.data.text.columns import column_records, written_list
from x2vec.data.text.tokens import VERSION

_LABEL_LENGTH = 80
# What lies beside the texts in a folder of notes.
_ATTACHED = re.compile(r"\.(png|jpe?g|gif|bmp|tiff?|webp|heic|svg|ico|mp[34]|m4a|wav|mov|pdf|docx?|pptx?)")


class Documents(NamedTuple):
    keys: pa.Array  # (n,) large_string
    texts: Sequence[Record]
    labels: pa.Array
    attributes: pa.Table | None = None
    tags: list[list[str]] | None = None  # from a column
    per: str | None = None  # what a document was, if they came from plain files
    numbered: bool = True  # whether the keys are places in the input


def is_table(sources: Any, may_be_words: bool) -> bool:
    """Whether `sources` has columns, by its type or its files' suffixes."""
    if are_paths(sources, may_be_words):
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

    Texts to embed are read `like` a training's settings, whose key and label columns are used if the table
    has them. `types` are as for `read_attributes`.
    """
    if settings.text_columns:
        return _rows(sources, settings, like or {}, types)
    sources, is_new = list(sources) if isinstance(sources, Iterator) else sources, like is not None
    if settings.per is None and is_table(sources, is_new):  # a file's header would become a document
        plain = ", or read it as plain text with --per line or --per file" * are_paths(sources)
        raise UsageError(
            f"The input is a table. Name the column that holds its text with --text-column{plain}."
        )
    if are_paths(sources, is_new):
        return _files(sources, settings)
    if settings.per is not None:
        raise UsageError("--per is for files. Each text that is given in Python is one document.")
    texts = list(records(sources))
    if (index := index_of(sources, ["index"])) is None:
        return numbered(texts)
    return Documents(index_keys(index), texts, _openings(texts), numbered=not index.columns)


def numbered(texts: Sequence[Record], numbers: Sequence[int] | None = None) -> Documents:
    """Texts as they are, keyed by their places."""
    keys = pa.array(range(len(texts)) if numbers is None else numbers, pa.int64()).cast(pa.large_string())
    return Documents(keys, texts, _openings(texts), per=None if numbers is None else "line")


def _openings(texts: Sequence[Record]) -> pa.Array:
    lines = (text if isinstance(text, str) else " ".join(text[:_LABEL_LENGTH]) for text in texts)
    heads = (" ".join(line.lstrip()[: 2 * _LABEL_LENGTH].replace("\0", " ").split()) for line in lines)
    labels = (head if len(head) <= _LABEL_LENGTH else head[: _LABEL_LENGTH - 3] + "..." for head in heads)
    return from_texts([label or None for label in labels])


def _files(sources: Any, settings: DocumentSettings) -> Documents:
    paths = expand_paths(sources)
    named = {Path(each).expanduser() for each in several(sources)}
    are_many = len(paths) > 1 or any(map(Path.is_dir, named))
    if attached := {path for path in paths if path not in named and _ATTACHED.fullmatch(plain_suffix(path))}:
        names = listed(sorted(name_text(path.name) for path in attached), 5)
        if not (paths := [path for path in paths if path not in attached]):
            raise DataError(f"None of these is plain text: {names}.")
        notice(f"Left out, as they are not plain text: {names}.")
    check_not_tables(paths)
    texts = ["".join(file_text(path, settings.encoding)) for path in paths]
    if settings.per == "file" or (settings.per is None and are_many):
        return Documents(from_texts(file_keys(paths)), texts, _openings(texts), per="file", numbered=False)
    lines = [line for text in texts if text for line in text.removesuffix("\n").split("\n")]
    if not (numbers := [number for number, line in enumerate(lines) if line.strip()]):
        raise DataError("The text has no words.")
    return numbered([lines[number] for number in numbers], numbers)


def _rows(
    sources: Any, settings: DocumentSettings, like: Mapping[str, Any], types: ColumnTypes | None
) -> Documents:
    table = read_table(sources, settings)
    usual_key, usual_label = naming_columns(table, like)
    key, label = settings.key or usual_key, settings.label or usual_label
    texts = list(records(column_records(table, settings.text_columns, like.get("tokenizer", VERSION) > 1)))
    keys, labels = row_keys(table, key), _openings(texts) if label is None else table.text(label)
    attributes = attributes_of(table, key, label, *settings.text_columns, types=types)
    tags = settings.tags and [_tags(cell or "") for cell in table.text(settings.tags).to_pylist()]
    return Documents(keys, texts, labels, attributes, tags or None, numbered=are_numbered(table, key))


def _tags(cell: str) -> list[str]:
    """The tags in `a, b`, `a|b`, `#a #b`, `<a><b>`, or a list."""
    if (parts := written_list(cell)) is None:
        is_enclosed = cell[:1] + cell[-1:] in ("<>", "[]")
        parts = re.split(r"><|,", cell[1:-1]) if is_enclosed else re.split(r"[,;|\n]|\s(?=#)", cell)
    return [tag for part in parts if part is not None and (tag := str(part).strip())]
