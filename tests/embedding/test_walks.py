import numpy as np
import pytest

from x2vec.data.graphs.adjacency import adjacency
from x2vec.data.graphs.read import read_edges
from x2vec.data.graphs.settings import GraphSettings
from x2vec.embedding.predictive.settings import Node2VecSettings
from x2vec.embedding.predictive.walks import random_walks

EDGES = [("a", "b", 1), ("b", "c", 2), ("a", "c", 1), ("b", "d", 3), ("b", "e", 1), ("d", "e", 1)]


def walks_of(edges, reading, **options):
    graph = adjacency(read_edges(edges, GraphSettings.parse(reading)))
    return random_walks(graph, Node2VecSettings.parse(options))


# The last two refuse most proposals, and so take the exact path.
@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 4), (4, 0.5), (0.05, 1), (0.04, 0.1)])
@pytest.mark.parametrize("unweighted", [False, True])
def test_steps_have_the_papers_probabilities(p, q, unweighted):
    walks = walks_of(EDGES, {"unweighted": unweighted}, p=p, q=q, walks=1000, walk_length=40)
    steps = np.array(walks.keys)[walks.ids.reshape(-1, 40)]
    after = steps[:, 2:][(steps[:, :-2] == "a") & (steps[:, 1:-1] == "b")]
    expected = np.array([1 / p, 1, 1 / q, 1 / q]) * (1 if unweighted else np.array([1, 2, 3, 1]))
    assert [(after == node).mean() for node in "acde"] == pytest.approx(expected / expected.sum(), abs=0.02)


def test_directed_walks_stop_at_dead_ends():
    walks = walks_of([("a", "b"), ("b", "c")], {"directed": True}, walks=1)
    found = ["".join(np.array(walks.keys)[ids]) for ids in np.split(walks.ids, walks.offsets[1:-1])]
    assert sorted(found) == ["abc", "bc", "c"]
    assert dict(zip(walks.keys, walks.counts, strict=True)) == {"a": 1, "b": 2, "c": 3}


def test_walks_depend_on_neither_threads_nor_the_order_of_edges():
    first, second = (
        walks_of(EDGES, {}, walks=2000, threads=1),
        walks_of(EDGES[::-1], {}, walks=2000, threads=3),
    )
    assert np.array_equal(first.ids, second.ids)
    assert not np.array_equal(first.ids, walks_of(EDGES, {}, walks=2000, seed=1).ids)
