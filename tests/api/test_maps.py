import numpy as np
import pytest

import x2vec
from x2vec.analysis.maps.result import plot_groups
from x2vec.analysis.maps.settings import METHODS

GROUPS = np.arange(90) % 3
KEYS = [f"k{row}" for row in range(90)]
VECTORS = (6 * np.eye(5)[GROUPS] + np.random.default_rng(0).normal(size=(90, 5))).astype(np.float32)


@pytest.fixture
def space(store):
    attributes = {"Group": [f"g{group}" for group in GROUPS]}
    return store.import_vectors("s", (KEYS, VECTORS), metric="euclidean", attributes=attributes)


def nearest_group(shown, points):
    centres = np.array([shown.points[:90][group == GROUPS].mean(axis=0) for group in range(3)])
    return np.linalg.norm(np.atleast_2d(points)[:, None] - centres, axis=2).argmin(axis=1).tolist()


@pytest.mark.parametrize("method", METHODS)
def test_each_method_is_stored_and_places_new_vectors(store, space, method):
    made = space.map(method, **({"epochs": 5} if method == "autoencoder" else {}))
    assert nearest_group(made, made.points) == GROUPS.tolist()
    assert (made.version, space.version, made.keys) == (2, 2, KEYS)
    again = store["s"].stored_map()
    np.testing.assert_array_equal(again.points, made.points)
    assert nearest_group(again, again.place(6 * np.eye(5)[[2, 0]])) == [2, 0]
    assert repr(again).startswith(f"<Map of s: 90 keys by {method}, ")


def test_a_map_is_made_in_the_metric_of_its_space(store):
    lengths = np.geomspace(0.01, 100, 90)[:, None]
    made = store.import_vectors("c", (KEYS, VECTORS * lengths), metric="cosine").map("pca")
    assert nearest_group(made, made.points) == GROUPS.tolist()
    np.testing.assert_allclose(made.place(VECTORS[7]), made.points[7], atol=1e-5)


def test_filters_see_the_coordinates(space):
    right = {key for key, (x, _) in zip(KEYS, space.map("pca").points, strict=True) if x > 0}
    assert {hit.key for hit in space.similar(np.zeros(5), 90, where="map_x > 0")} == right


def test_added_and_replaced_keys_are_placed_and_the_rest_stay(space):
    before = space.map(iterations=150)
    space.add(["new", "k0"], 6 * np.eye(5)[[1, 2]]).remove("k1")
    found = space.stored_map()
    points = dict(zip(found.keys, found.points, strict=True))
    assert found.placed == 2
    assert nearest_group(before, [points["new"], points["k0"]]) == [1, 2]
    np.testing.assert_array_equal([points[key] for key in KEYS[2:]], before.points[2:])
    assert space.attributes(["new"])["map_x"].to_pylist() == [None]
    updated = space.update_map()
    assert space.attributes(["new"])["map_x"].to_pylist() == [points["new"][0]]
    assert (updated.placed, space.update_map().placed, space.version) == (2, 0, updated.version)


def test_computing_and_drawing_groups_store_nothing(space, tmp_path):
    assert x2vec.Map.run(space._loaded, "pca").points.shape == (90, 2)
    picture = plot_groups(space._loaded, tmp_path / "a.svg", GROUPS - 1, ["first", "second"], "").read_text()
    assert all(f">{text}<" in picture for text in ("first", "second  (30)", "none  (30)"))
    with pytest.raises(x2vec.NotFoundError, match="has no map"):
        space.refresh().stored_map()


def test_bad_vectors_are_refused(store, space):
    made = space.map("pca")
    for vectors, message in (
        (np.ones(4), "4 numbers, and the vectors of s have 5"),
        (np.full(5, np.nan), "must be finite"),
    ):
        with pytest.raises(x2vec.DataError, match=message):
            made.place(vectors)
    with pytest.raises(x2vec.DataError, match="two different vectors"):
        store.import_vectors("same", (["a", "b"], np.ones((2, 3)))).map()


def test_the_command_agrees_with_python(cli, space, tmp_path):
    assert (
        cli("map", "s", "--iterations", 60, "--format", "json").json == space.refresh().stored_map().to_dict()
    )
    assert (
        cli("map", "s", "--stored", "--format", "csv").out.splitlines()[0].replace('"', "")
        == "key,map_x,map_y"
    )
    (tmp_path / "new.txt").write_text("fresh 0 6 0 0 0\n")
    picture = tmp_path / "a.svg"
    result = cli(
        "map", "s", "--place", tmp_path / "new.txt", "--plot", picture, "--color", "group", "--format", "json"
    )
    x, y = space.stored_map().place([0, 6, 0, 0, 0]).tolist()
    assert result.json == [{"key": "fresh", "map_x": pytest.approx(x), "map_y": pytest.approx(y)}]
    assert all(f">{text}<" in picture.read_text() for text in ("fresh", "g1  (30)"))
    assert space.refresh().version == 2
    assert "neighbours kept: 0." in cli("map", "s", "--method", "pca").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--method pca --perplexity 5", "does not use --perplexity. It is for tsne"),
        ("--perplexity 0", "--perplexity cannot be"),
        ("--plot a.gif", "must end in"),
        ("--plot a.png --color nope", 'no column "nope"'),
        ("--color Group", "Add --plot"),
        ("--stored --method pca", "takes no --method"),
    ],
)
def test_bad_usage_is_refused_before_anything_is_stored(cli, space, arguments, message):
    result = cli("map", "s", *arguments.split())
    assert (result.status, space.refresh().version) == (2, 1)
    assert message in result.err


def test_colouring_by_cluster_names_the_clusters(space, tmp_path):
    names = space.cluster(k=3).names()
    picture = space.map("pca").plot(tmp_path / "a.svg", color="cluster").read_text()
    assert all(f">{name}<" in picture for name in names)
