import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from x2vec.embedding.registry import TABLE_METHODS

ROADS = "city,Leeds,York,Hull,Bath\nLeeds,0,3,4,5\nYork,3,0,5,4\nHull,4,5,0,{}\nBath,5,4,{},0\n"


@pytest.mark.parametrize("method", [method for method in TABLE_METHODS if method != "pca"])
def test_the_stored_model_embeds_a_row_as_its_vector(store, method):
    rows = np.random.default_rng(0).normal(size=(60, 4))
    store.train_table("t", rows, method=method, dim=2, **({"epochs": 2} if method == "autoencoder" else {}))
    np.testing.assert_allclose(store["t"].embed(rows[:5]).vectors, store["t"].vectors[:5], atol=1e-4)


def test_a_matrix_with_weights_and_a_new_row(cli, store, tmp_path):
    """The corners of a 3 x 4 rectangle, with one wrong distance that counts for next to nothing."""
    roads, weights, new = (tmp_path / f"{name}.csv" for name in ("roads", "weights", "new"))
    roads.write_text(ROADS.format(4, 4))
    weights.write_text(",Bath,Hull,York,Leeds\nBath,,,,\nHull,0.0001,,,\nYork,1,1,,\nLeeds,1,1,1,\n")
    new.write_text("city,Bath,Hull,York,Leeds\nMiddle,2.5,2.5,,2.5\n")
    command = "train", "table", "c", roads, "--method", "mds", "--dissimilarities"
    assert cli(*command).status == 0
    assert store["c"].similarity("Hull", "Bath") > 3.5
    assert cli(*command, "--weights", weights).status == 0
    space = store["c"]
    assert space.keys == ["Leeds", "York", "Hull", "Bath"]
    np.testing.assert_allclose(pdist(space.vectors), [3, 4, 5, 5, 4, 3], atol=0.01)
    (middle,) = cli("embed", "c", new, "--format", "json").json
    assert middle["key"] == "Middle"
    np.testing.assert_allclose(cdist([middle["vector"]], space.vectors), 2.5, atol=0.01)
    assert "does not use --ignore" in cli(*command, "--ignore", "Bath").err


def test_arrays_serve_as_matrix_and_weights(store):
    places = np.random.default_rng(0).normal(size=(30, 2))
    apart = cdist(places, places)
    for source, options in (apart, {"dissimilarities": True}), (places, {"standardize": False}):
        space = store.train_table("t", source, method="mds", weights=1 / (1 + apart), **options)
        np.testing.assert_allclose(pdist(space.vectors), pdist(places), atol=1e-3)
