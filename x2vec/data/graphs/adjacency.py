"""Edges as each node's sorted neighbours."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc

from x2vec.compute.arrow import to_numpy

if TYPE_CHECKING:
    from x2vec.data.graphs.read import Edges


@dataclass(frozen=True)
class Graph:
    """From node `i`, edges lead to `indices[indptr[i] : indptr[i + 1]]`."""

    keys: list[str]  # by falling degree, then by text: the order of the edges makes no difference
    indptr: np.ndarray  # (nodes + 1,) int64
    indices: np.ndarray  # int32
    weights: np.ndarray | None  # float64, beside `indices`
    degrees: np.ndarray  # (nodes,) int64: edges in and out
    directed: bool


def adjacency(edges: Edges) -> Graph:
    """An edge that is listed again adds to its weight or, without weights, counts once."""
    nodes, sources, targets, weights = len(edges.keys), edges.sources, edges.targets, edges.weights
    if not edges.directed:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    sources, targets, weights = _sorted(sources, targets, weights)
    degrees = np.bincount(sources, minlength=nodes) + np.bincount(targets, minlength=nodes)
    by_text = to_numpy(pc.sort_indices(edges.keys)).astype(np.int64)
    order = by_text[np.argsort(-degrees[by_text], kind="stable")]
    places = order.argsort()
    sources, targets = places[sources], places[targets]
    if not edges.directed:
        both = sources != targets
        sources, targets = np.append(sources, targets[both]), np.append(targets, sources[both])
        weights = None if weights is None else np.append(weights, weights[both])
    sources, targets, weights = _sorted(sources, targets, weights)
    indptr, keys = sources.searchsorted(np.arange(nodes + 1)), edges.keys.take(order).to_pylist()
    return Graph(keys, indptr, targets.astype(np.int32), weights, degrees[order], edges.directed)


def _sorted(
    sources: np.ndarray, targets: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    pairs = sources.astype(np.int64) << 32 | targets
    if weights is None:
        pairs.sort()
        pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    else:
        pairs, which = np.unique(pairs, return_inverse=True)
        weights = np.bincount(which, weights)
    return pairs >> 32, pairs & 0xFFFFFFFF, weights
