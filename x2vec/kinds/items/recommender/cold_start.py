"""Vectors for items with too few sales, predicted from their names and attributes.

Each item is a bag of features: the words and whole values of its text columns, and the tenth in which each
of its numbers lies. A ridge regression from those to the trained vectors is applied to the other items.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from x2vec.compute.arrow import contiguous, to_numpy
from x2vec.compute.linalg import conjugate_gradients, multiply
from x2vec.data.events.pieces import text_codes
from x2vec.kinds.items.recommender.model import ItemWeights, Recommender

_PENALTY = 0.3  # against rows of unit length
_TOLERANCE, _STEPS = 1e-3, 10


def with_inferred(model: Recommender, columns: Iterable[pa.Array], threads: int | None) -> Recommender:
    """Add the items that `columns` describe after the model's own, as its rarest and with no neighbours."""
    features = describe_items(columns)
    known, new = features[: len(model)], features[len(model) :]
    extra = new.shape[0]

    def extended(vectors: np.ndarray) -> np.ndarray:
        mean = vectors.mean(axis=0)
        return np.vstack([vectors, mean + multiply(new, _ridge(known, vectors - mean, threads), threads)])

    sales = np.array([model.sales[:, 0].min(), 0, 0, np.median(model.sales[:, 3])], np.float32)
    return replace(
        model,
        inputs=extended(model.inputs),
        outputs=extended(model.outputs),
        bias=np.append(model.bias, np.full(extra, np.quantile(model.bias, 0.01), np.float32)),
        sales=np.vstack([model.sales, np.tile(sales, (extra, 1))]),
        item_weights=ItemWeights(
            np.pad(model.item_weights.starts, (0, extra), "edge"), *model.item_weights[1:]
        ),
    )


def describe_items(columns: Iterable[pa.Array]) -> sparse.csr_array:
    """(items, features) TF-IDF rows of unit length. A feature that one item alone has says nothing."""
    blocks = []
    for column in map(contiguous, columns):
        for rows, codes in _features(column):
            known = codes >= 0
            entries = np.ones(np.count_nonzero(known), np.float32), (rows[known], codes[known])
            blocks.append(sparse.csr_array(entries, (len(column), codes.max(initial=0) + 1)).sign())
    matrix = sparse.csr_array(sparse.hstack(blocks))
    holders = matrix.sum(axis=0)
    shared = holders > 1
    shared[0] = True  # so that there is a column
    matrix = matrix[:, shared] * np.log1p(matrix.shape[0] / np.maximum(holders[shared], 1))
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    return sparse.csr_array(matrix / np.maximum(lengths, 1e-9)[:, None], dtype=np.float32)


def _features(column: pa.Array) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs of arrays: rows, and the codes of their features or -1."""
    rows = np.arange(len(column))
    if pa.types.is_floating(column.type):
        values = to_numpy(column)
        finite = np.isfinite(values)
        edges = np.quantile(values[finite], np.arange(1, 10) / 10) if finite.any() else np.zeros(0)
        yield rows, np.where(finite, edges.searchsorted(values), -1)
    elif pa.types.is_large_string(column.type) or pa.types.is_string(column.type):
        column = pc.utf8_lower(column)
        yield rows, text_codes(column)[0]
        words = pc.utf8_split_whitespace(pc.replace_substring_regex(column, r"[^\pL\pM\pN]+", " "))
        flat = words.flatten()
        yield (
            to_numpy(pc.list_parent_indices(words)),
            np.where(to_numpy(pc.binary_length(flat)) > 0, text_codes(flat)[0], -1),
        )
    elif not pa.types.is_nested(column.type) and not pa.types.is_null(column.type):
        yield rows, text_codes(column)[0]  # whole numbers are most often the ids of a brand or a shelf


def _ridge(features: sparse.csr_array, targets: np.ndarray, threads: int | None) -> np.ndarray:
    """By the normal equations."""
    transposed = sparse.csr_array(features.T)

    def system(weights: np.ndarray) -> np.ndarray:
        return multiply(transposed, multiply(features, weights, threads), threads) + _PENALTY * weights

    diagonal = (features.power(2).sum(axis=0) + _PENALTY).astype(np.float32)
    return conjugate_gradients(system, multiply(transposed, targets, threads), _TOLERANCE, _STEPS, diagonal)
