"""A file of queries for a bulk search: keys, or vectors."""

from pathlib import Path
from typing import Any

from x2vec.api.snapshot import Snapshot
from x2vec.core.errors import DataError
from x2vec.data.sources import display_name, open_text, plain_suffix
from x2vec.data.tables.read import read_table
from x2vec.data.tables.settings import TableSettings
from x2vec.data.vectors.read import read_vectors
from x2vec.data.vectors.settings import ImportSettings

_VECTOR_SUFFIXES = (".npy", ".npz", ".vec", ".bin")
_LIST_SUFFIXES = ("", ".txt")
_MOST_HEADINGS = 10


def read_queries(space: Snapshot, path: Path, encoding: str | None) -> tuple[list[str] | None, Any]:
    """(None, keys) from a list with a key on each line or a table's column `key`; or (names, vectors)."""
    settings = TableSettings.parse({"encoding": encoding})
    suffix = plain_suffix(path)
    if suffix in _LIST_SUFFIXES:
        with open_text(path, settings.encoding) as lines:
            keys = [line.rstrip("\n") for line in lines if line.strip()]
        return None, _below_header(space, path, [key if key in space else key.strip() for key in keys])
    if suffix not in _VECTOR_SUFFIXES:
        table = read_table(path, settings)
        if "vector" not in map(str.lower, table.names):
            column = table.names[0] if len(table.names) == 1 else table.find("key")
            headless = [column] if column.lower() != "key" and column in space else []
            keys = [key for key in table.text(column).to_pylist() if key is not None]
            return None, _below_header(space, path, headless + keys)
    found = read_vectors(path, ImportSettings.parse({"encoding": settings.encoding} if encoding else {}))
    return found.keys.to_pylist(), found.vectors


def _below_header(space: Snapshot, path: Path, keys: list[str]) -> list[str]:
    """In a single column, only its name tells the header from a title above it."""
    for place, key in enumerate(keys[:_MOST_HEADINGS]):
        if key in space:
            break
        if key.lower() == "key":
            keys = keys[place + 1 :]
            break
    if not keys:
        raise DataError(f"{display_name(path)} has no keys.")
    return keys
