"""A store of every format opens whole, answers as it did, and can still be changed."""

import json
import runpy
import tarfile
from pathlib import Path

import pytest

import x2vec
from x2vec.storage.manifest import FORMAT

STORES = Path(__file__).with_name("stores")


def leaves(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    members = value.items() if isinstance(value, dict) else enumerate(value)
    return {where: leaf for name, each in members for where, leaf in leaves(each, f"{path}/{name}").items()}


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_store_of_each_format(number, tmp_path):
    with tarfile.open(STORES / f"format-{number}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    store = x2vec.open(tmp_path / "store")
    expected = leaves(json.loads((tmp_path / "answers.json").read_text()))
    found = leaves(runpy.run_path(str(STORES / "make.py"))["answers"](store))
    for path, value in expected.items():
        assert found[path] == (pytest.approx(value, 1e-3, 1e-4) if isinstance(value, float) else value), path
    assert {row["status"] for row in store.check()} == {"ok"}
    assert "fresh" in store["words"].update(["fresh t0w1 t0w2"] * 5)
    assert store["imported"].rollback(1).remove("007").keys == ["a", "é b"]


def test_the_edits_in_format_2_outlast_a_training(tmp_path):
    """They rest on stored digests and salted hashes, which must be computed as they were."""
    with tarfile.open(STORES / "format-2.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    store = x2vec.open(tmp_path / "store")
    images = runpy.run_path(str(STORES / "make.py"))["FACES"]
    assert store.train_images("images", images[::-1], dim=3).attributes("9")["who"].to_pylist() == ["ann"]
    sales = {"order": [901] * 2, "sku": ["t0w1", "t2w2"], "when": [1_900_000_000] * 2, "who": ["c2"] * 2}
    items = store["items"].update(sales)
    assert ("t2w2" in items, items.attributes("t0w1")["stock"].to_pylist()) == (False, [3])
    assert "no history" in items.recommend(user="c2").notices[0]
