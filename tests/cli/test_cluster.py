from pathlib import Path

import numpy as np
import pytest

PENGUINS = Path(__file__).parents[2] / "corpora" / "penguins.csv"


@pytest.fixture
def birds(store):
    return store.train_table("birds", PENGUINS, columns=["*_mm", "body_mass_g"], label="species")


def test_the_command_agrees_with_python_and_sql(cli, birds):
    printed = cli("cluster", "birds", "-k", 3, "--compare", "species", "--format", "json").json
    assert printed["assignments"] == birds.cluster(k=3).assignments.tolist()
    assert printed["agreement"]["adjusted_rand"] > 0.75
    counted = cli("sql", "SELECT count(*) n FROM birds GROUP BY cluster ORDER BY cluster", "--format", "json")
    assert [row["n"] for row in counted.json] == [row["size"] for row in printed["clusters"]]


def test_the_summary_warns_of_a_compared_feature(cli, birds):
    result = cli("cluster", "birds", "--compare", "body_mass_g")
    assert all(word in result.out for word in ("(chosen)", "silhouette", "Dunn", "Davies-Bouldin", "Rand"))
    assert "went into the vectors" in result.err
    assert "went into" not in cli("cluster", "birds", "--stored", "--compare", "island").err


def test_new_rows_and_vectors_are_assigned(cli, birds, tmp_path):
    made = cli("cluster", "birds", "--method", "gmm", "-k", 3, "--format", "csv").out
    assert made.splitlines()[0].replace('"', "") == "key,cluster,cluster_confidence"
    birds.export(tmp_path / "vectors.parquet")
    for source in ([PENGUINS], [tmp_path / "vectors.parquet", "--vectors"]):
        rows = cli("cluster", "birds", "--assign", *source, "--format", "json").json
        assert [row["cluster"] for row in rows] == [int(line.split(",")[1]) for line in made.splitlines()[1:]]


def test_new_rows_are_placed_through_the_model(cli, store, tmp_path):
    """The file has as many columns as the vectors have numbers, so it would pass for vectors."""
    (path := tmp_path / "rows.csv").write_text("x,y\n" + "".join(f"{n},{n * n % 7}\n" for n in range(20)))
    space = store.train_table("rows", path, dim=2)
    points = space.map("pca").points
    space.export(tmp_path / "vectors.parquet")
    for source in ([path], [tmp_path / "vectors.parquet", "--vectors"]):
        rows = cli("map", "rows", "--place", *source, "--format", "json").json
        assert np.allclose([[row["map_x"], row["map_y"]] for row in rows], points, atol=1e-4)


def test_new_nodes_are_assigned_from_their_edges(cli, store, tmp_path):
    edges = [(f"{side}{a}", f"{side}{b}") for side in "lr" for a in range(8) for b in range(a)]
    graph = store.train_graph("graph", edges, dim=4)
    clusters = dict(zip(graph.keys, graph.cluster(k=2).assignments.tolist(), strict=True))
    (path := tmp_path / "new.csv").write_text("source,target\nleft,l1\nright,r1\n")
    rows = cli("cluster", "graph", "--assign", path, "--format", "json").json
    assert {row["key"]: row["cluster"] for row in rows} == {"left": clusters["l1"], "right": clusters["r1"]}


def test_a_compared_column_of_a_series_is_flagged(cli, store):
    store.train_series("wave", {"x": np.arange(100) % 5}, window=4)
    assert "x went into the vectors" in cli("cluster", "wave", "-k", 5, "--compare", "x").err


def test_a_tree_is_recut_and_each_picture_is_drawn(cli, birds, tmp_path):
    birds.map("pca")
    assert cli("cluster", "birds", "--method", "agglomerative").status == 0
    paths = {option: tmp_path / f"{option[2:]}.svg" for option in ("--plot", "--plot-curve", "--plot-tree")}
    pictures = [each for pair in paths.items() for each in pair]
    assert cli("cluster", "birds", "--recut", "-k", 3, *pictures, "--format", "json").json["k"] == 3
    for path, words in zip(paths.values(), ("Gentoo", "chosen: k = 3", "cut at"), strict=True):
        assert words in path.read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--plot a.gif", ".png"),
        ("--plot-tree a.png", "no tree"),
        ("-k 3 --plot-curve a.png", "-k auto"),
        ("--stored -k 3", "takes no -k"),
        ("--recut --linkage ward", "takes no --linkage"),
        ("--covariance diag", "It is for gmm"),
        ("-k many", "-k cannot be"),
        ("--encoding latin1", "--assign"),
    ],
)
def test_bad_usage_is_refused_before_the_store_is_opened(cli, arguments, message):
    result = cli("cluster", "absent", *arguments.split())
    assert result.status == 2
    assert message in result.err
