"""Graphs that are no plain list of edges, and very small ones."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import x2vec
from x2vec.data.graphs.read import read_edges
from x2vec.data.graphs.settings import GraphSettings

RING = np.roll(np.eye(5), 1, axis=1) * [[1], [2], [3], [4], [5]]
NAMES = list("abcde")


def edges(source, **options):
    found = read_edges(source, GraphSettings.parse(options))
    keys, weights = (
        found.keys.to_pylist(),
        np.ones(len(found.sources)) if found.weights is None else found.weights,
    )
    return sorted(
        (keys[a], keys[b], w) for a, b, w in zip(found.sources, found.targets, weights, strict=True)
    )


def test_an_adjacency_matrix_in_any_form(tmp_path):
    numbered = [(str(at), str((at + 1) % 5), at + 1) for at in range(5)]
    np.save(tmp_path / "a.npy", RING)
    np.savetxt(tmp_path / "a.txt", RING, "%d")
    pd.DataFrame(RING).to_csv(tmp_path / "numbered.csv")
    pd.DataFrame(RING).to_csv(tmp_path / "headed.csv", index=False)
    files = [tmp_path / name for name in ("a.npy", "a.txt", "numbered.csv", "headed.csv")]
    for source in (
        pd.DataFrame(RING)[::-1],
        RING,
        RING.tolist(),
        sparse.csr_array(RING),
        pd.DataFrame(RING),
        *files,
    ):
        assert edges(source) == numbered
    frame = pd.DataFrame(RING, NAMES, NAMES)
    frame[::-1].to_csv(tmp_path / "named.csv")
    for source in frame, frame[::-1], tmp_path / "named.csv":
        assert edges(source) == [(NAMES[int(a)], NAMES[int(b)], w) for a, b, w in numbered]
    for source in sparse.csr_array(RING[:3]), RING[:3], frame[:4]:
        with pytest.raises(x2vec.DataError, match="square"):
            edges(source)


def test_an_edge_index_and_lists_that_only_happen_to_be_square():
    assert edges(np.array([[0, 1, 2, 7, 7], [1, 2, 7, 0, 1]])) == edges(
        [(0, 1), (1, 2), (2, 7), (7, 0), (7, 1)]
    )
    assert edges([(1, 2, 1, 1000), (2, 3, 1, 1001)]) == [("1", "2", 1), ("2", "3", 1)]
    assert len(edges([(1, 2, 1, 5), (3, 1, 1, 7), (2, 4, 1, 9), (4, 3, 1, 1)])) == 4
    assert edges([(0, 1, 5), (1, 2, 6), (2, 0, 7)]) == [("0", "1", 5), ("1", "2", 6), ("2", "0", 7)]
    assert len(edges([(0, 1, 5, 9), (1, 2, 6, 9), (2, 0, 7, 9), (2, 3, 1, 9)])) == 4


def test_users_and_items_that_share_ids_stay_apart(store):
    frame = pd.DataFrame({"userId": [1, 1, 2, 3], "movieId": [2, 3, 2, 1]})
    space = store.train_graph("s", frame, dim=4)
    assert sorted(space.keys) == [f"{name}:{at}" for name in ("movieId", "userId") for at in (1, 2, 3)]
    assert space.embed(pd.DataFrame({"userId": [9], "movieId": [2]})).keys.to_pylist() == ["userId:9"]
    assert "userId:1" in store.train_graph("s", frame.assign(movieId=[7, 8, 7, 9]), dim=4)
    assert edges(frame.set_axis(["User-ID", "anime_id"], axis=1))[0][0] == "User-ID:1"
    assert edges(frame.set_axis(["user_id", "friend_id"], axis=1))[0][0] == "1"
    assert edges(frame, bipartite=False) == edges(frame.set_axis(["follower", "followee"], axis=1))


@pytest.mark.parametrize(
    "text",
    [
        "from,to,weight\n-,-,(kg)\n{}",
        "from,to,weight\n{}Total,,7\n",
        "{}Total,,\n",
        "from,to,weight\n,,-\n{}",
    ],
)
def test_rows_of_units_and_totals_are_no_edges(tmp_path, text):
    (tmp_path / "e.csv").write_text(text.format("1,2,3\n2,Total,1\nTotal,1,3\n"))
    assert edges(tmp_path / "e.csv") == [("1", "2", 3), ("2", "Total", 1), ("Total", "1", 3)]


def test_a_small_directed_graph_is_not_thinned_out(store):
    pairs = [
        (f"fan{club}-{fan}", f"star{club}-{star}")
        for club in range(5)
        for fan in range(6)
        for star in range(3)
    ]
    hits = store.train_graph("s", pairs, directed=True, threads=1).similar("fan2-0", k=5)
    assert {hit.key[-3] for hit in hits} == {"2"}
