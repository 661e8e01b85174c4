"""Graphs that come as an adjacency matrix or as a (2, edges) index, and not as a row for each edge."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts
from x2vec.core.errors import DataError
from x2vec.core.progress import notice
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
    """The edges of a table that has one of those shapes."""
    names, count = table.names, len(table)
    if count == 2 and len(names) > 3 and is_unnamed(table):
        ends = zip(*(table.text(name).to_pylist() for name in names), strict=True)
        return pa.table(list(map(from_texts, ends)), ["source", "target"])
    if len(names) == count + 1 > 3 and table.text(names[0]).to_pylist() == names[1:]:
        return _of_dense(table, names[1:], from_texts(names[1:]))
    if len(names) != count or count < 3 or any(table.column(name).plain is None for name in names):
        return None
    matrix = np.column_stack([table.numbers(name) for name in names])
    # Three edges with weights, or four with a further column, are square too.
    is_plain = len(set(matrix.diagonal())) == 1 or np.array_equal(matrix, matrix.T)
    if count < 10 and not (is_plain and (count > 3 or not matrix.diagonal().any())):
        return None
    numbered = names[0] == "column1"
    return _of_dense(table, names, pa.array(np.arange(count)) if numbered else from_texts(names))


def _of_dense(table: Table, names: list[str], nodes: pa.Array) -> pa.Table:
    matrix = np.nan_to_num(np.column_stack([table.numbers(name) for name in names]))
    rows, columns = matrix.nonzero()
    return _edges(nodes, rows, columns, matrix[rows, columns])


def _edges(nodes: pa.Array, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> pa.Table:
    alone = len(nodes) - len(np.union1d(rows, columns))
    left_out = f" Those with no edge get no vector: {alone:,}." if alone else ""
    notice(f"The input is taken as the adjacency matrix of {len(nodes):,} nodes.{left_out}")
    return pa.table(
        [nodes.take(rows), nodes.take(columns), weights.astype(np.float64)], ["source", "target", "weight"]
    )
