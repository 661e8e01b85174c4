import random

import numpy as np
import pytest

from x2vec.core.errors import NotFoundError
from x2vec.embedding.predictive.subword_model import ngrams

STEMS = ["garden", "violin", "rocket", "butter"]
ENDINGS = ["", "s", "er", "ing", "ed", "ful", "less", "ish"]
SMALL = {"dim": 16, "epochs": 10, "threads": 1}


def lines_of(groups):
    draw = random.Random(0)
    return [" ".join(draw.choices(groups[n % len(groups)], k=8)) for n in range(1200)]


def test_ngrams_stay_inside_words_and_know_their_ends():
    hashes, owners = ngrams(["abc", "xabc", "é"], 3, 4)
    assert np.bincount(owners).tolist() == [5, 7, 1]
    assert len(set(hashes[owners == 0]) & set(hashes[owners == 1])) == 3  # abc, bc>, abc>


def test_unseen_words_land_where_their_pieces_were_used(store):
    words = [[stem + ending for ending in ENDINGS] for stem in STEMS]
    space = store.train_words("by_stem", lines_of(words), method="subword", **SMALL)
    for typo, stem in (
        ("gardan", "garden"),
        ("Violinist", "violin"),
        ("rockets2", "rocket"),
        ("buter", "butter"),
    ):
        hits = space.similar(typo, k=5)
        assert all(hit.key.startswith(stem) for hit in hits)
        assert "composed" in hits.notices[0]
    assert space.similar("garden").notices == []

    # The control: when endings decide the company that a word keeps, a shared stem is not enough.
    other = store.train_words(
        "by_ending", lines_of(list(zip(*words, strict=True))), method="subword", **SMALL
    )
    assert space.similarity("gardening", "gardeners") > 0.8
    assert other.similarity("gardening", "gardenless") < other.similarity("gardening", "trumpeting") - 0.2
    with pytest.raises(NotFoundError, match="never seen"):
        space.similar("zzzqqq")
    with pytest.raises(NotFoundError):
        store.train_words("plain", lines_of(words), **SMALL).similar("gardan")


def test_composed_vectors_follow_retraining_and_edits(store, cli, tmp_path):
    lines = lines_of([[stem + ending for ending in ENDINGS] for stem in STEMS])
    store.train_words("w", lines, method="subword", **SMALL)
    space = store.train_words("w", lines, method="subword", seed=5, **SMALL).remove(["violin"])
    store.compact("w")
    assert (
        cli("similar", "w", "--text", "Rockett!", "--format", "json").json["hits"][0]["key"][:6] == "rocket"
    )
    (tmp_path / "new.txt").write_text("buter\ngarden\n")
    result = cli("embed", "w", tmp_path / "new.txt", "--format", "json")
    assert space.similar(result.json[0]["vector"])[0].key.startswith("butter")
    assert result.json[1]["vector"] == pytest.approx(space["garden"], abs=1e-6)
    assert "composed" in result.err


def test_free_text_weighs_rare_words_more_and_leaves_its_own_out(store, topic_lines):
    space = store.train_words("w", topic_lines + ["t0w0 t0w1"] * 3000, **SMALL)
    hits = space.similar(text="t0w0 t3w3", k=5)
    assert {hit.key[:2] for hit in hits} == {"t3"}
    assert "t3w3" not in [hit.key for hit in hits]


def test_a_word_is_tried_as_written_first(store):
    space = store.import_vectors("w", (["Apple", "apple", "c++", "c"], np.eye(4, dtype=np.float32)))
    found = space.embed_texts(["Apple,", "APPLE", "C++", "c."]).vectors
    assert found.tolist() == np.eye(4).tolist()
    lists = store.train_words("lists", [["Paris", "France"], ["Rome", "Italy"]] * 50, **SMALL)
    assert lists.embed_texts(["Paris?"]).vectors[0] == pytest.approx(lists["Paris"])
