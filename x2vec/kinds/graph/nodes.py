"""Vectors for the nodes of an edge list: by training, or from their known neighbours."""

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts
from x2vec.core import progress
from x2vec.core.errors import DataError, listed
from x2vec.core.options import given
from x2vec.core.types import Given, Source
from x2vec.data.graphs.adjacency import adjacency
from x2vec.data.graphs.read import read_edges
from x2vec.data.graphs.settings import GraphSettings
from x2vec.data.vectors.vector_set import VectorSet
from x2vec.embedding.settings import MethodSettings
from x2vec.kinds.job import Job
from x2vec.space.loaded import Loaded
from x2vec.space.trained import Trained
from x2vec.storage.contents import Contents

_INHERITED = ("source", "target", "weight", "unweighted")


def train(job: Job[GraphSettings, MethodSettings]) -> Trained:
    reading = job.reading
    was_bipartite = job.previous and job.previous.manifest.settings.get("bipartite")
    if reading.bipartite is None and was_bipartite:
        reading = reading.model_copy(update={"bipartite": True})  # so that keys stay as they are
    edges = read_edges(job.sources, reading)
    if edges.bipartite and reading.bipartite is None and job.previous is not None:
        raise DataError(
            f"The two columns share ids, which {job.folder.name} has as the same nodes. Add --bipartite to "
            "part them under new keys, or --no-bipartite."
        )
    graph = adjacency(edges)
    embedding = job.aligned(job.fit(graph), graph.keys)
    facts = {"edges": int(graph.degrees.sum()) // 2, "weighted": graph.weights is not None}
    return Trained(
        Contents(
            from_texts(graph.keys),
            embedding.vectors,
            statistics=pa.table([pa.array(graph.degrees)], ["degree"]),
        ),
        "cosine",
        job.stored_settings(embedding.resolved | {"bipartite": edges.bipartite}),
        report={"rows": len(edges.sources), **facts, **embedding.report},
    )


def embed(loaded: Loaded, sources: Source, options: Given) -> VectorSet:
    """Each node of an edge list that is new to the space, at the weighted mean of its known neighbours."""
    inherited = {name: loaded.manifest.settings[name] for name in _INHERITED}
    inherited["bipartite"] = loaded.manifest.settings.get("bipartite", False)
    graph = adjacency(read_edges(sources, GraphSettings.parse(inherited | given(options))))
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
