"""Graphs that come as an adjacency matrix or as a (2, edges) index, and not as a row for each edge."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts, places_in
from x2vec.core.errors import DataError
from x2vec.core.progress import notice
from x2vec.data.tables.column import as_text
from x2vec.data.tables.table import Table


def is_unnamed(table: Table) -> bool:
    return all(re.fullmatch(r"column\d+|\d+", name) for name in table.names)


def of_sparse(matrix: Any) -> pa.Table:
    """The edges of a scipy matrix."""
    if matrix.shape[0] != matrix.shape[1]:
        raise DataError(
            f"An adjacency matrix is square, and this has the shape {matrix.shape}. Give the edges."
        )
    entries = matrix.tocoo()
    return _edges(pa.array(np.arange(matrix.shape[0])), entries.row, entries.col, entries.data)


def as_edge_rows(table: Table) -> pa.Table | None:
    """The edges of a table that has one of those shapes, or None if it has a row for each edge."""
    names = table.names
    labels = table.index.values if table.index else None
    if (
        len(names) > 3
        and set(table.text(names[0]).to_pylist()) == set(names[1:])
        and len(table) == len(names) - 1
    ):
        return _of_dense(_numbers(table, names[1:]), table.text(names[0]), from_texts(names[1:]))
    if len(names) < 3 or any(table.column(name).plain is None for name in names[1:]):
        return _of_edge_index(table)
    if len(names) == len(table) and table.column(names[0]).plain is not None:
        nodes = from_texts(list(map(str, range(len(names)))) if names[0] == "column1" else names)
        matrix = _numbers(table, names)
        if _is_adjacency(matrix, is_unnamed(table)):
            return _of_dense(matrix, nodes if labels is None else as_text(labels), nodes)
    if (edges := _of_edge_index(table)) is not None:
        return edges
    if len(names) > 4 and (is_unnamed(table) or _are_mostly_zeros(_numbers(table, names[1:3]))):
        raise DataError(
            f"{table.origin} has {len(table):,} rows of {len(names):,} numbers, which is no square adjacency "
            "matrix. Give a row for each edge, or name the columns of its ends with --source and --target."
        )
    return None


def _of_edge_index(table: Table) -> pa.Table | None:
    """Under 5 columns, two rows could as well be two edges with a weight and a time."""
    if len(table) != 2 or len(table.names) < 5 or not is_unnamed(table):
        return None
    ends = zip(*(table.text(name).to_pylist() for name in table.names), strict=True)
    return pa.table(list(map(from_texts, ends)), ["source", "target"])


def _numbers(table: Table, names: list[str]) -> np.ndarray:
    return np.nan_to_num(np.column_stack([table.numbers(name) for name in names]))


def _are_mostly_zeros(matrix: np.ndarray) -> bool:
    return bool((matrix == 0).mean() >= 0.3)


def _is_adjacency(matrix: np.ndarray, is_unnamed: bool) -> bool:
    """Three edges with weights, or four with a further column, are square too."""
    if len(matrix) == 3:
        return not matrix.diagonal().any() and (np.array_equal(matrix, matrix.T) or matrix.max() == 1)
    has_fractions = bool((matrix[:, :2] % 1).any())  # as no ids do
    is_large = len(matrix) > 4 and is_unnamed
    return is_large or has_fractions or _are_mostly_zeros(matrix) or np.array_equal(matrix, matrix.T)


def _of_dense(matrix: np.ndarray, row_nodes: pa.Array, nodes: pa.Array) -> pa.Table:
    """`nodes` are those of the columns. The rows may name them in another order."""
    places = places_in(row_nodes, nodes)
    rows, columns = matrix.nonzero()
    return _edges(nodes, rows if places.min() < 0 else places[rows], columns, matrix[rows, columns])


def _edges(nodes: pa.Array, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> pa.Table:
    alone = len(nodes) - len(np.union1d(rows, columns))
    left_out = f" Those with no edge get no vector: {alone:,}." if alone else ""
    notice(f"The input is taken as the adjacency matrix of {len(nodes):,} nodes.{left_out}")
    return pa.table(
        [nodes.take(rows), nodes.take(columns), weights.astype(np.float64)], ["source", "target", "weight"]
    )
