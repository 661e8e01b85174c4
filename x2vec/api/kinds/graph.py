"""A vector for each node of a graph."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from x2vec.core import progress
from x2vec.core.errors import DataError, listed

if TYPE_CHECKING:
    from x2vec.api.training import Job
    from x2vec.data.vectors.vector_set import VectorSet
    from x2vec.space.loaded import Loaded
    from x2vec.space.trained import Trained


def train(job: Job) -> Trained:
    import pyarrow as pa

    from x2vec.compute.arrow import from_numpy, from_texts
    from x2vec.data.graphs.adjacency import adjacency
    from x2vec.data.graphs.read import read_edges
    from x2vec.space.trained import Trained
    from x2vec.storage.contents import Contents

    edges = read_edges(job.sources, job.readers[0])
    graph = adjacency(edges)
    embedding = job.aligned(job.fit(graph), graph.keys)
    facts = {"edges": int(graph.degrees.sum()) // 2, "weighted": graph.weights is not None}
    return Trained(
        Contents(
            from_texts(graph.keys),
            embedding.vectors,
            statistics=pa.table([from_numpy(graph.degrees)], ["degree"]),
        ),
        "cosine",
        job.stored_settings(embedding.resolved),
        report={"rows": len(edges.sources), **facts, **embedding.report},
        aligned=True,
    )


def embed(loaded: Loaded, sources: Any, options: Mapping[str, Any]) -> VectorSet:
    """Each node of an edge list that is new to the space, at the weighted mean of its known neighbours."""
    from x2vec.compute.arrow import from_texts
    from x2vec.core.settings import split_options
    from x2vec.data.graphs.adjacency import adjacency
    from x2vec.data.graphs.read import read_edges
    from x2vec.data.graphs.settings import GraphSettings
    from x2vec.data.vectors.vector_set import VectorSet

    inherited = {
        name: loaded.manifest.settings[name] for name in ("source", "target", "weight", "unweighted")
    }
    given = {name: value for name, value in options.items() if value is not None}
    graph = adjacency(read_edges(sources, *split_options(inherited | given, GraphSettings)))
    rows = loaded.rows_of_keys(graph.keys)
    keys, vectors, cut_off = [], [], []
    for node in np.flatnonzero(rows < 0).tolist():
        own = slice(*graph.indptr[node : node + 2])
        near = rows[graph.indices[own]]
        if (near < 0).all():
            cut_off.append(graph.keys[node])
            continue
        weights = None if graph.weights is None else graph.weights[own][near >= 0]
        keys.append(graph.keys[node])
        vectors.append(np.average(loaded.searcher.vectors(near[near >= 0]), axis=0, weights=weights))
    if not keys:
        raise DataError(f"No edge joins a new node to one of {loaded.name}, so there is nothing to embed.")
    if cut_off:
        progress.notice(f"Left out, having no edge to a node of {loaded.name}: {listed(cut_off, 8)}.")
    return VectorSet(from_texts(keys), np.array(vectors, np.float32), metric=loaded.manifest.metric)
