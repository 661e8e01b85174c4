"""A vector for each node of a graph."""

from __future__ import annotations

from typing import TYPE_CHECKING

from x2vec.core.types import Given, Source
from x2vec.kinds.base import Kind, Training

if TYPE_CHECKING:
    from x2vec.data.vectors.vector_set import VectorSet
    from x2vec.kinds.job import Job
    from x2vec.space.loaded import Loaded
    from x2vec.space.trained import Trained


class Graph(Kind):
    summary = "Learn a vector for each node of an edge list."
    abilities = ("train", "embed")
    is_aligned = embeds_only_new_keys = True

    def training(self) -> Training:
        from x2vec.data.graphs.settings import GraphSettings
        from x2vec.embedding.registry import GRAPH_METHODS

        return Training(GraphSettings, GRAPH_METHODS)

    def train(self, job: Job) -> Trained:
        from x2vec.kinds.graph.nodes import train

        return train(job)

    def embed(self, loaded: Loaded, sources: Source, options: Given) -> VectorSet:
        from x2vec.kinds.graph.nodes import embed

        return embed(loaded, sources, options)
