import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import x2vec
from x2vec.core.errors import DataError, NotFoundError, UsageError

SMALL = {"dim": 16, "threads": 1}


def purity(space):
    topics = np.array(space.keys, int) % 6
    return (space.similar_many(k=5).keys.astype(int) % 6 == topics[:, None]).mean()


def topics(hits):
    return {int(hit.key) % 6 for hit in hits}


@pytest.fixture(scope="module")
def posts(tmp_path_factory, topic_lines):
    lines = [f"The {line} #Topic{n % 6}" + " #daily" * (n % 7 == 0) for n, line in enumerate(topic_lines)]
    return x2vec.open(tmp_path_factory.mktemp("store")).train_documents("posts", lines, **SMALL)


@pytest.mark.parametrize("method", ["average", "tfidf"])
def test_planted_topics_are_found_and_embedded(store, topic_lines, method):
    space = store.train_documents("topics", topic_lines, method=method, **SMALL)
    assert purity(space) > 0.99
    assert topics(space.similar(text="T4W1, t4w2!")) == {4}
    assert space.embed(topic_lines[:50]).vectors == pytest.approx(space.vectors[:50], abs=1e-4)

    words = " ".join(topic_lines).split()
    random.Random(0).shuffle(words)
    mixed = [" ".join(words[at : at + 8]) for at in range(0, len(words), 8)]
    assert purity(store.train_documents("mixed", mixed, method=method, **SMALL)) < 0.25


def test_embedding_still_agrees_after_a_retraining_is_aligned(store, topic_lines):
    before = store.train_documents("d", topic_lines, **SMALL).vectors
    space = store.train_documents("d", topic_lines, seed=1, **SMALL)
    assert (space.vectors * before).sum(axis=1).mean() > 0.9
    assert space.embed_texts(topic_lines[:9]).vectors == pytest.approx(space.vectors[:9], abs=1e-4)


def test_words_from_another_space(store, topic_lines):
    store.train_words("words", topic_lines, epochs=5, **SMALL)
    space = store.train_documents(
        "d", [" ".join(["t0w0", "t0w1"]), "t1w0 t1w1", "t2w0 unheard"], words="words"
    )
    store.drop("words")
    assert [space.similar(text=f"t{topic}w9")[0].key for topic in range(3)] == ["0", "1", "2"]
    assert "83%" in space.info()["notices"][0]
    with pytest.raises(UsageError, match="needs word vectors"):
        store.train_documents("e", topic_lines, words="d")
    with pytest.raises(UsageError, match="`dim` is for training"):
        store.train_documents("e", topic_lines, words="d", dim=5)


def test_hashtags_are_suggested_for_new_posts(posts):
    assert [posts.recommend(text=f"t{t}w0 t{t}w5")[0].key for t in range(6)] == [
        f"#topic{t}" for t in range(6)
    ]
    assert "#topic2" not in [hit.key for hit in posts.recommend(text="t2w0 #TOPIC2")]
    assert posts.recommend("3", k=1)[0].key == "#topic3"
    assert posts.recommend("3", exclude="topic3")[0].key == "#daily"
    assert topics(posts.similar("#topic5")) == {5}
    assert len(posts) == 1500


def test_tags_that_the_text_does_not_predict_get_even_scores(store, topic_lines):
    draw = random.Random(0)
    table = {"text": topic_lines, "tags": [draw.choice("abcd") for _ in topic_lines]}
    space = store.train_documents("d", table, text_column="text", tags="tags", **SMALL)
    assert [hit.score for hit in space.recommend(text=topic_lines[0])] == pytest.approx([0.25] * 4, abs=0.1)


@pytest.mark.parametrize(
    "form", ["all, topic {}", "all|topic {}", "['all', 'topic {}']", '["all","topic {}"]', "<all><topic {}>"]
)
def test_a_table_through_the_command_line(cli, store, tmp_path, topic_lines, form):
    numbers = range(120)
    frame = pd.DataFrame({"id": [f"p{n}" for n in numbers], "year": numbers, "body": topic_lines[:120]})
    frame.assign(tags=[form.format(n % 6) for n in numbers]).to_csv(
        path := tmp_path / "posts.csv", index=False
    )
    options = "--text-column", "body", "--key", "id", "--tags", "tags", "--method", "tfidf", "--dim", 6
    assert cli("train", "documents", "d", path, *options).status == 0
    hits = cli("recommend", "d", "--text", "t2w1 t2w3", "-k", 2, "--format", "json").json["hits"]
    assert {hit["key"] for hit in hits} == {"all", "topic 2"}
    found = cli("similar", "d", "--text", "t2w1 zzz", "--where", "year < 6", "-k", 1, "--format", "json").json
    assert (found["hits"][0]["key"], found["hits"][0]["label"]) == ("p2", topic_lines[2])
    assert "zzz" in found["notices"][0]
    frame[:2].to_csv(path, index=False)
    assert [row["key"] for row in cli("embed", "d", path, "--format", "json").json] == ["p0", "p1"]


def test_a_line_or_a_file_is_a_document(store, tmp_path):
    (tmp_path / "notes/old").mkdir(parents=True)
    (tmp_path / "notes/a.txt").write_bytes(b"\xef\xbb\xbfcats purr\r\n\r\ndogs bark\r\n...\r\n")
    (tmp_path / "notes/old/a.txt").write_text("ships sail\nand sink")
    lines = store.train_documents("lines", tmp_path / "notes/a.txt")
    assert (lines.keys, lines.labels) == (["0", "2", "3"], ["cats purr", "dogs bark", "..."])
    assert lines.similar(text="dogs")[0].key == "2"
    assert "zeros: 3" in lines.info()["notices"][0]
    files = store.train_documents("files", tmp_path / "notes")
    assert files.keys == ["a.txt", "old/a.txt"]
    assert files.similar(text="sink")[0].key == "old/a.txt"
    assert files.embed(tmp_path / "notes/a.txt").vectors[0] == pytest.approx(files["a.txt"], abs=1e-4)
    assert store.train_documents("all", tmp_path / "notes", per="line").keys == ["0", "2", "3", "4", "5"]
    assert store.train_documents("one", ["just one document"]).similar(text="one")[0].score > 0


def test_phrases_and_token_lists_embed_as_they_trained(store, topic_lines):
    lines = [f"{line} New York" if n % 40 == 0 else line for n, line in enumerate(topic_lines)]
    space = store.train_documents("phrases", lines, phrases=True, phrase_threshold=1, method="tfidf")
    assert {int(hit.key) % 40 for hit in space.similar(text="new York")} == {0}
    assert space.embed_texts(lines[:3]).vectors == pytest.approx(space.vectors[:3], abs=1e-4)
    space = store.train_documents("lists", [["C++", "Code"], ["c", "code"], []], method="tfidf")
    assert [space.similar(text=text)[0].key for text in ("C++", "(Code)", "C")] == ["0", "0", "1"]


def test_strings_are_never_paths(posts, tmp_path):
    (path := tmp_path / "x.txt").write_text("t1w1 t1w2\nt1w3\n")
    found = posts.embed_texts([str(path), "-", "", "t1w1 \ud800 \0"])
    assert found.keys.to_pylist() == ["0", "1", "2", "3"]
    assert found.vectors.any(axis=1).tolist() == [False, False, False, True]
    assert posts.embed_texts([]).vectors.shape == (0, 16)


def test_refusals(posts, store):
    with pytest.raises(NotFoundError, match="none of the words"):
        posts.similar(text="zzz")
    for wrong in {"text": " ?"}, {"text": 5}, {"text": "the", "query": "1"}, {}:
        with pytest.raises(UsageError):
            posts.similar(**wrong)
    with pytest.raises(UsageError, match="text_column"):
        posts.embed([{"text": "t1w1"}])
    with pytest.raises(UsageError, match="`where`"):
        posts.recommend(text="t1w1", where="1 = 1")
    with pytest.raises(DataError, match="no tags"):
        store.train_documents("plain", ["a b", "c d"]).recommend(text="a")
    with pytest.raises(DataError, match="no words"):
        store.train_documents("empty", ["", "?"])


def test_queries_load_no_training_library(posts, topic_lines):
    store = x2vec.open(posts._loaded.version.folder.store.path)
    store.train_words("pieces", topic_lines, method="subword", epochs=1, **SMALL)
    program = f"""
import sys, x2vec
store = x2vec.open({str(store.path)!r})
for space in store["posts"], store["pieces"]:
    space.similar(text="t1w1 t1w99")
store["posts"].recommend(text="t1w1")
print(sorted(set(sys.modules) & {{"numba", "gensim", "scipy", "sklearn", "pandas"}}))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"


def test_attachments_are_left_out_and_a_header_is_no_document(store, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    for name, data in ("a.md", b"cats purr"), ("b.md", b"dogs bark"), ("cat.PNG", b"\x89PNG\0"):
        (folder / name).write_bytes(data)
    space = store.train_documents("notes", folder, method="tfidf")
    assert space.keys == ["a.md", "b.md"]
    assert "cat.PNG" in space.info()["notices"][0]
    (table := tmp_path / "new.csv").write_text("body\ncats purr\n")
    with pytest.raises(UsageError, match="`text_column`"):
        space.embed(table)
    assert len(space.embed(table, text_column="body").vectors) == 1
    assert len(space.embed(table, per="line").vectors) == 2


def test_faint_topics_are_found(store):
    draw, topic = np.random.default_rng(0), np.arange(360)[:, None] % 6
    drawn = np.where(draw.random((360, 80)) < 0.15, topic, draw.integers(6, size=(360, 80)))
    lines = [[f"w{n}" for n in row] for row in (draw.zipf(1.2, drawn.shape) % 100 * 6 + drawn).tolist()]
    options = {"dim": 100, "threads": 1}
    hasty = purity(store.train_documents("hasty", lines, learning_rate=0.1, **options))
    assert purity(store.train_documents("faint", lines, **options)) > hasty + 0.1


def test_tfidf_tells_apart_documents_that_share_no_word(store):
    lines = [f"a{n} b{n}" for n in range(30)]
    space = store.train_documents("apart", lines, method="tfidf", dim=30)
    assert space.vectors @ space.vectors.T == pytest.approx(np.eye(30), abs=1e-4)
    assert store.train_documents("cut", lines, method="tfidf", dim=20).vectors.any(axis=0).all()
