import numpy as np
import pytest

from x2vec.core.errors import DataError, UsageError

SMALL = {"dim": 16, "epochs": 2, "threads": 1}


def edges(inside, between):
    """Four communities of 30 nodes: node n belongs to n // 30."""
    first, second = np.triu_indices(120, 1)
    kept = np.random.default_rng(0).random(len(first)) < np.where(
        first // 30 == second // 30, inside, between
    )
    return np.stack([first[kept], second[kept]], axis=1)


def purity(space):
    groups = np.array(space.keys, int) // 30
    return (space.similar_many(k=5).keys.astype(int) // 30 == groups[:, None]).mean()


@pytest.mark.parametrize("options", [{"method": "deepwalk"}, {"p": 0.5, "q": 2}])
def test_planted_communities_are_found(store, options):
    assert purity(store.train_graph("planted", edges(0.3, 0.01), **SMALL, **options)) > 0.95
    assert purity(store.train_graph("random", edges(0.08, 0.08), **SMALL, **options)) < 0.4


def test_communities_that_only_weights_show(store):
    pairs = edges(0.2, 0.2)
    weighted = np.column_stack([pairs, np.where(pairs[:, 0] // 30 == pairs[:, 1] // 30, 50, 1)])
    assert purity(store.train_graph("heavy", weighted, **SMALL)) > 0.9
    assert purity(store.train_graph("even", weighted, unweighted=True, **SMALL)) < 0.4


def test_the_command_line_trains_filters_and_embeds(cli, store, tmp_path):
    np.savetxt(tmp_path / "edges.txt", edges(0.3, 0.01), "%d", header="a comment")
    assert cli("train", "graph", "g", tmp_path / "edges.txt", "--dim", 16, "-q", 2, "--epochs", 2).status == 0
    hits = cli("similar", "g", "0", "--where", "degree > 3", "--format", "json").json["hits"]
    assert {int(hit["key"]) // 30 for hit in hits} == {0}
    (tmp_path / "new.csv").write_text("source,target,weight\nnew,31,3\n40,new,1\nfar,off,1\n1,2,1\n")
    result, space = cli("embed", "g", tmp_path / "new.csv", "--format", "json"), store["g"]
    assert [row["key"] for row in result.json] == ["new"]
    assert result.json[0]["vector"] == pytest.approx((3 * space["31"] + space["40"]) / 4, abs=1e-6)
    assert "far, off" in result.err


def test_refusals(store):
    with pytest.raises(DataError, match="two different nodes"):
        store.train_graph("g", [("a", "a"), ("b", "b")])
    with pytest.raises(UsageError, match="deepwalk does not use `p`"):
        store.train_graph("g", [("a", "b")], method="deepwalk", p=2)
    with pytest.raises(DataError, match="Lower `walks`"):
        store.train_graph("g", edges(0.3, 0.01), walks=100_000, walk_length=100_000)
    space = store.train_graph("g", [("a", "b")], **SMALL)
    with pytest.raises(UsageError, match="words, documents"):
        space.similar(text="a")
    with pytest.raises(DataError, match="nothing to embed"):
        space.embed([("a", "b")])


def test_a_retrain_keeps_attributes(store):
    ring = [(f"n{n}", f"n{(n + 1) % 6}") for n in range(6)]
    store.train_graph("g", ring, dim=4).set_attributes({"key": ["n1"], "team": ["red"]})
    assert store.train_graph("g", ring, dim=4).attributes("n1")["team"].to_pylist() == ["red"]
