"""Tables that hold a number for each pair of keys: dissimilarities, and their weights."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts
from x2vec.core.errors import DataError, listed, quoted
from x2vec.core.progress import notice
from x2vec.data.tables.batch import folded
from x2vec.data.tables.keys import row_keys
from x2vec.data.tables.table import Table

_ROUNDING = 1e-4  # of the largest value: what saving or computing a matrix may have left


class Pairs(NamedTuple):
    keys: pa.Array
    values: np.ndarray  # (rows, keys) float64, with NaN where one is missing
    others: list[str]  # the table's remaining columns


def read_square(table: Table, key: str | None = None) -> Pairs:
    """A row and a column for each key, or one triangle of that, as a symmetric matrix.

    The keys are those of column `key`, of a column beside the matrix, or of the header.
    """
    table, names = _below_header(table)
    if key is None and len(table.names) > len(table):
        key = _key_column(table)
    if key is not None:
        keys = row_keys(table, key)
    elif all(re.fullmatch(r"column\d+", name) for name in table.names) or len(table.names) < len(table):
        keys = row_keys(table, None)
    else:
        keys = from_texts(table.names)
    texts = keys.to_pylist()
    values, others = _columns(table, texts, key and table.find(key), names)
    mirrored = values.T
    if np.nanmax(np.abs(values - mirrored), initial=0) > _ROUNDING * np.nanmax(values, initial=0):
        if not (np.triu(values, 1) > 0).any() or not (np.tril(values, -1) > 0).any():  # zeros fill one half
            values = mirrored = np.fmax(values, mirrored)
        else:
            notice(f"{table.origin} is not symmetric, so each pair has the mean of its two values.")
    return Pairs(keys, (np.fmin(values, mirrored) + np.fmax(values, mirrored)) / 2, others)


def read_dissimilarities(table: Table, key: str | None) -> Pairs:
    pairs = read_square(table, key)
    own = np.nan_to_num(pairs.values.diagonal())
    if len(own) < 2:
        raise DataError(f"{table.origin} has one row, and there is nothing to learn from fewer than two.")
    if own.max() > 100 * _ROUNDING * np.nanmax(pairs.values, initial=0):
        worst = quoted(pairs.keys[int(own.argmax())].as_py())
        raise DataError(
            f"In {table.origin}, {worst} is {own.max():g} from itself instead of 0. "
            "If these are similarities, turn them into dissimilarities first."
        )
    return pairs


def read_weights(table: Table, keys: Sequence[str]) -> np.ndarray:
    """(n, n) weights in the order of `keys`. A blank counts as 0."""
    pairs = read_square(table)
    own = {key: row for row, key in enumerate(pairs.keys.to_pylist())}
    if own.keys() >= set(keys):
        rows = np.array([own[key] for key in keys])
    elif list(own) == [str(row) for row in range(len(keys))]:
        rows = np.arange(len(keys))
    else:
        absent = listed([key for key in keys if key not in own], 3)
        raise DataError(
            f"{table.origin} has no weights for {absent}. It needs a row and a column for each key."
        )
    weights = np.nan_to_num(pairs.values[np.ix_(rows, rows)])
    np.fill_diagonal(weights, 0)
    if not weights.any():
        raise DataError(f"All the weights in {table.origin} are 0.")
    return weights


def read_new_rows(table: Table, keys: Sequence[str], key: str | None) -> Pairs:
    """New rows that each hold their dissimilarities to `keys`."""
    known = set(map(folded, keys))
    if key is None and len(table.names) > len(keys) and folded(table.names[0]) not in known:
        key = table.names[0]
    return Pairs(row_keys(table, key), *_columns(table, keys, key, table.names))


def _key_column(table: Table) -> str:
    """The column that repeats the header's names, or else the first."""
    header = set(map(folded, table.names))
    for name in table.names:
        if folded(str(table.column(name).cells[0].as_py())) in header:
            texts = {folded(text or "") for text in table.text(name).to_pylist()}
            if len(texts) == len(table) and texts <= header - {folded(name)}:
                return name
    return table.names[0]


def _below_header(table: Table) -> tuple[Table, list[str]]:
    """The rows and the columns' names. A header of numeric keys after an empty corner reads as a row."""
    first = table.names[0]
    if len(table.names) == len(table) > 1 and first == "column1" and not table.text(first)[0].is_valid:
        top = table.select(np.arange(len(table)) == 0)
        names = [top.text(name)[0].as_py() for name in table.names]
        if names[1:] == table.text(first).to_pylist()[1:] and all(names[1:]):
            return table.select(np.arange(len(table)) > 0), [first, *names[1:]]
    return table, table.names


def _columns(
    table: Table, keys: Sequence[str], key: str | None, names: Sequence[str]
) -> tuple[np.ndarray, list[str]]:
    """Each key's column: by name, or by position where the names are not the keys."""
    spelt = {name: own for name, own in zip(names, table.names, strict=True) if own != key}
    loose = {folded(name): own for name, own in spelt.items()}
    found = [spelt.get(text) or loose.get(folded(text), "") for text in keys]
    if not all(found) or len(set(found)) < len(keys):
        # Names that a program has altered keep their places; ones that have moved cannot be trusted.
        in_order = len(spelt) == len(keys) and all(
            a in ("", b) for a, b in zip(found, spelt.values(), strict=True)
        )
        if not in_order:
            absent = listed([text for text, name in zip(keys, found, strict=True) if not name], 3)
            raise DataError(
                f"{table.origin} needs a column for each of {len(keys):,} keys, and has none for {absent}."
            )
        found = list(spelt.values())
    values = np.column_stack([table.numbers(name) for name in found])
    if (
        wrong := (values < 0) & (values < -_ROUNDING * np.nanmax(values, initial=0)) | np.isinf(values)
    ).any():
        row, column = np.argwhere(wrong)[0]
        raise DataError(
            f"Column {quoted(found[column])} has {values[row, column]:g} {table.place(row)}. "
            "It should be 0 or more, or blank if it is unknown."
        )
    used = {*found, key}
    return np.maximum(values, 0), [name for name in table.names if name not in used]
