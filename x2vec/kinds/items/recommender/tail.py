"""Searching the output vectors of a large catalogue's long tail through an index."""

from dataclasses import replace

import numpy as np

from x2vec.core.metric import Metric
from x2vec.embedding.predictive.basket_context import CONTEXT_POWER
from x2vec.indexing.build import build_index
from x2vec.indexing.points import Points
from x2vec.indexing.settings import IndexSettings
from x2vec.kinds.items.recommender.model import HEAD, Recommender


def tail_arrays(model: Recommender) -> dict[str, np.ndarray]:
    """The vectors to index by dot product and some queries to tune on; nothing if a scan is as fast.

    A query is a cart's vector and a 1, so the product orders the items past the head as their logits do.
    """
    if len(model) <= 2 * HEAD:
        return {}
    chances = np.exp(model.sales[:, 0], dtype=float)
    carts = np.random.default_rng(0).choice(len(model), (3, 800), p=chances / chances.sum())
    vectors = model.inputs[carts[0]]
    vectors[400:] = model.inputs[carts[:, 400:]].sum(axis=0) * 3**-CONTEXT_POWER
    bias = model.bias[HEAD:]
    return {
        "tail": np.column_stack([model.outputs[HEAD:], bias - bias.mean()]),
        "tail_queries": np.column_stack([vectors, np.ones(len(vectors), np.float32)]),
    }


def with_index(model: Recommender, threads: int | None) -> Recommender:
    """`model` with the index that it would be given in a store."""
    if not (arrays := tail_arrays(model)):
        return model
    points = Points(arrays["tail"], Metric.DOT)
    return replace(model, tail=build_index(points, IndexSettings.parse({}), threads, arrays["tail_queries"]))
