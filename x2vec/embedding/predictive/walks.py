"""DeepWalk (Perozzi et al. 2014) and node2vec (Grover and Leskovec 2016): skip-gram on random walks."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from x2vec.compute.memory import require_memory
from x2vec.compute.threads import in_threads, spans
from x2vec.core import progress
from x2vec.core.errors import DataError
from x2vec.data.sequences import Sequences
from x2vec.embedding.predictive._walks import accumulate_rows, walk
from x2vec.embedding.predictive.settings import Word2VecSettings
from x2vec.embedding.predictive.word2vec import skipgram
from x2vec.embedding.result import Embedding

if TYPE_CHECKING:
    from x2vec.data.graphs.adjacency import Graph
    from x2vec.embedding.predictive.settings import DeepWalkSettings

_SPAN_STEPS = 1 << 18
# By default the walks of a small graph are repeated until about so many steps have been learnt from.
_FEWEST_STEPS = 1_000_000
_HUB_SHARE, _HUB_TIMES_THE_MEAN = 1e-3, 2


def fit(graph: Graph, settings: DeepWalkSettings) -> Embedding:
    walks = random_walks(graph, settings)
    epochs = settings.epochs or int(np.clip(round(_FEWEST_STEPS / len(walks.ids)), 1, 100))
    shared = settings.model_dump(include=set(Word2VecSettings.model_fields))
    if settings.subsample is None:
        # Thinning widens the context of a long walk, but leaves no pairs in one that soon meets a dead end.
        are_short = len(walks.ids) < settings.window * len(walks)
        shared["subsample"] = min(max(_HUB_SHARE, are_short * _HUB_TIMES_THE_MEAN / len(graph.keys)), 1)
    embedding = skipgram(walks, Word2VecSettings.parse(shared | {"epochs": epochs}))
    return replace(embedding, model={}, rotating=(), report={"steps": len(walks.ids), **embedding.report})


def random_walks(graph: Graph, settings: DeepWalkSettings) -> Sequences:
    """`settings.walks` rounds, each from every node in a new order. They do not depend on the threads."""
    nodes, length = len(graph.keys), settings.walk_length
    if (graph.indices == np.repeat(np.arange(nodes), np.diff(graph.indptr))).all():
        raise DataError("No edge joins two different nodes, so there is nothing to learn from.")
    advice = "Lower --walks or --walk-length."
    require_memory(
        nodes * settings.walks * length * (9 if graph.directed else 4), "Storing the walks", advice
    )
    random = np.random.default_rng(settings.seed)
    out = np.full((nodes * settings.walks, length), -1, np.int32)
    out[:, 0] = np.concatenate([random.permutation(nodes) for _ in range(settings.walks)])
    sums = np.empty(0)
    if graph.weights is not None:
        sums = graph.weights / graph.weights.max()
        accumulate_rows(graph.indptr, sums)
    back, away = 1 / getattr(settings, "p", 1), 1 / getattr(settings, "q", 1)
    seed = int(random.integers(2**62))

    def work(span: slice) -> np.ndarray:
        walk(graph.indptr, graph.indices, sums, back, away, seed + span.start, out[span])
        task.advance(span.stop - span.start)
        return np.bincount(out[span].ravel() + 1, minlength=nodes + 1)[1:]

    with progress.task("Walking", len(out), "walks") as task:
        counts = sum(
            in_threads(work, spans(len(out), max(_SPAN_STEPS, nodes) // length + 1), settings.threads)
        )
    if out[:, -1].min() >= 0:
        return Sequences(out.ravel(), np.arange(len(out) + 1) * length, graph.keys, np.asarray(counts))
    taken = out >= 0
    return Sequences(out[taken], np.append(0, taken.sum(axis=1).cumsum()), graph.keys, np.asarray(counts))
