"""Files and models as other tools leave them, whole or not."""

import struct

import numpy as np
import pandas as pd
import pytest
from gensim.models import FastText, KeyedVectors, Word2Vec
from gensim.models.fasttext import save_facebook_model

import x2vec
from x2vec.data.vectors.read import read_vectors
from x2vec.data.vectors.settings import ImportSettings


@pytest.fixture(scope="module")
def fasttext(topic_lines):
    return FastText(
        [line.split() for line in topic_lines[:200]], vector_size=6, bucket=50, epochs=1, workers=1
    )


@pytest.mark.parametrize("metadata", ["owl\nbat\nowl\n", "animal\tlegs\nowl\t2\nbat\t4\nowl\t2\n"])
def test_repeated_projector_names_are_labels(store, tmp_path, metadata):
    (tmp_path / "a.tsv").write_text("1\t0\n0\t1\n1\t1\n")
    (tmp_path / "a.metadata.tsv").write_text(metadata)
    space = store.import_vectors("s", tmp_path / "a.tsv")
    assert (space.keys, space.labels) == (["0", "1", "2"], ["owl", "bat", "owl"])
    assert "legs" not in metadata or space.count("legs = 2") == 2


@pytest.mark.parametrize("values", [b"1 2\n", struct.pack("<2f", 1, 2) + b"\n"], ids=["text", "binary"])
@pytest.mark.parametrize("cut", ["東京".encode()[:-1], "ёж".encode()[:-1], b"x" * 99 + "é".encode()[:1]])
def test_a_key_that_was_cut_inside_a_character_stops_nothing(store, tmp_path, cut, values):
    def imported(*keys):
        (tmp_path / "v.bin").write_bytes(b"2 2\n" + b"".join(key + b" " + values for key in keys))
        return store.import_vectors("s", tmp_path / "v.bin")

    assert imported("żółw".encode(), cut).keys == ["żółw", cut.decode(errors="replace")]
    with pytest.raises(x2vec.DataError, match="`encoding`"):
        imported(b"tea", "café".encode("cp1252"))


def test_a_blank_key_is_left_out(store, tmp_path):
    (tmp_path / "v.vec").write_text("3 2\nup 1 2\n  3 4\n down 5 6\n")
    assert store.import_vectors("s", tmp_path / "v.vec").keys == ["up", "down"]


def test_gensims_counts_are_kept_unless_it_made_them_up(store, tmp_path):
    keyed = Word2Vec([["a", "b", "a", "c", "a", "b"]] * 3, vector_size=4, min_count=1).wv
    space = store.import_vectors("s", keyed)
    assert space.attributes()["count"].to_pylist() == [9, 6, 3]
    assert space.remove("b").to_gensim().get_vecattr("c", "count") == 3
    keyed.save_word2vec_format(tmp_path / "v.txt")
    reloaded = store.import_vectors("t", KeyedVectors.load_word2vec_format(tmp_path / "v.txt"))
    assert "count" not in reloaded.attributes().column_names


@pytest.mark.parametrize("through", ["file", "object"])
def test_a_fasttext_model_answers_for_unseen_words(store, tmp_path, fasttext, through):
    save_facebook_model(fasttext, str(tmp_path / "m.bin"))
    store.import_vectors("s", tmp_path / "m.bin" if through == "file" else fasttext).remove("t1w1")
    store.compact()
    space = store["s"]
    assert np.allclose(space.embed_texts(["t2w99é"]).vectors, fasttext.wv["t2w99é"], atol=1e-6)
    assert space.similarity("t2w99", "t2w1") == pytest.approx(
        fasttext.wv.similarity("t2w99", "t2w1"), abs=1e-5
    )
    assert space.attributes("t2w1")["count"].to_pylist() == [fasttext.wv.get_vecattr("t2w1", "count")]


def test_a_frames_index_gives_the_keys_unless_a_column_does(store):
    frame = pd.DataFrame(np.eye(3), index=[30, 4, 17], columns=["v1", "v2", "v3"])
    series = pd.Series(list(np.eye(3)), frame.index)
    for at, source in enumerate([frame, frame.rename_axis("shop"), series, (frame.index, np.eye(3))]):
        assert store.import_vectors(f"s{at}", source).to_pandas()["key"].tolist() == [30, 4, 17]
    assert store.import_vectors("keyed", frame.assign(key=list("abc"))).keys == ["a", "b", "c"]


def test_whole_numbers_are_keys_or_a_vector_and_never_either(store):
    space = store.import_vectors("s", np.random.default_rng(0).normal(size=(9, 4)))
    assert space.similar([1, 5]) == space.similar(np.array([1, 5])) == space.similar(["1", "5"])
    assert space.similar([1, 0, 0, 40]) == space.similar([1.0, 0, 0, 40])
    with pytest.raises(x2vec.UsageError, match="keys as text, or a vector as floats"):
        space.similar([0, 1, 2, 3])


@pytest.mark.parametrize(
    "name",
    ["v.txt", "v.bin", "v.npy", "v.npz", "v.parquet", "v.csv", "v.jsonl", "v.tsv", "v.txt.gz", "model.bin"],
)
def test_a_mutated_file_is_read_or_refused_clearly(store, tmp_path, fasttext, name):
    random, path = np.random.default_rng(0), tmp_path / name
    if name == "model.bin":
        save_facebook_model(fasttext, str(path))
    else:
        store.import_vectors("s", (["a", "é", "ccc"], random.normal(size=(3, 4)))).export(path)
    whole, refused = path.read_bytes(), 0
    for _ in range(150):
        at = int(random.integers(min(len(whole), random.choice([150, 10**6]))))
        junk = random.bytes(int(random.integers(1, 5)))
        endings = b"", whole[at + len(junk) :], junk + whole[at:], junk + whole[at + len(junk) :]
        path.write_bytes(whole[:at] + endings[random.integers(4)])
        try:
            found = read_vectors(path, ImportSettings())
        except x2vec.DataError:
            refused += 1
        else:
            assert len(set(found.keys.to_pylist())) == len(found.vectors)
            assert np.isfinite(found.vectors).all()
    assert refused > 30
