"""What words and documents make of columns, frames and strings."""

import numpy as np
import pandas as pd
import pytest

from x2vec import DataError, UsageError

QUICK = {"dim": 4, "epochs": 10, "subsample": 0, "threads": 1}
TOKENS = ["Los Angeles", "it's", "F#", "a,b"]
SAVERS = {
    "t.parquet": lambda frame, path: frame.to_parquet(path),
    "t.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "t.csv": lambda frame, path: frame.to_csv(path),
    "arrays.csv": lambda frame, path: frame.map(np.array, na_action="ignore").to_csv(path),
}


@pytest.mark.parametrize("name", [None, *SAVERS])
def test_a_column_of_token_lists_is_kept_as_it_is(store, tmp_path, name):
    source = pd.DataFrame({"tokens": [None, [], *[TOKENS] * 9]})
    if name:
        SAVERS[name](source, source := tmp_path / name)
    words = store.train_words("w", source, text_column="tokens", **QUICK)
    assert words.keys == words.update(source).keys == TOKENS
    assert words.embed_texts(["in Los Angeles."]).vectors[0] == pytest.approx(words["Los Angeles"])
    documents = store.train_documents("d", source, text_column="tokens", method="tfidf")
    assert documents.info()["report"]["words"] == 4
    assert documents.embed(source).vectors == pytest.approx(documents.vectors, abs=1e-4)


def test_brackets_alone_make_no_list(store):
    table = {"text": ["[Deleted post]"] * 9, "tokens": [TOKENS] * 9}
    assert store.train_words("w", table, text_column="text", **QUICK).keys == ["deleted", "post"]
    with pytest.raises(DataError, match="in row 1 of the table is not a list of tokens"):
        store.train_words("x", table, text_column=["text", "tokens"])


def test_several_text_columns_are_joined(store, cli, tmp_path):
    frame = pd.DataFrame({"title": ["cats", None] * 9, "body": ["purr", "dogs bark"] * 9, "year": 1})
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    both = "--text-column", "title", "--text-column", "body"
    assert cli("train", "words", "w", path, *both).status == 0
    assert set(store["w"].update(frame.replace("cats", "lions"))) == {"cats", "lions", "purr", "dogs", "bark"}
    (plain := tmp_path / "a.txt").write_text("owls hoot\n" * 9)
    assert cli("update", "w", plain, "--text-column", "").status == 0
    assert "owls" in store["w"]
    space = store.train_documents("d", frame, text_column=["title", "body"], method="tfidf")
    assert space.labels[:2] == ["cats purr", "dogs bark"]
    assert space.embed(path).vectors == pytest.approx(space.vectors, abs=1e-4)
    assert set(space.attributes().column_names) & set(frame) == {"year"}


def test_which_strings_are_paths(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "guitar", "a.txt", "a.log":
        (tmp_path / name).write_text("guitar piano\ndrum flute\n" * 5)
    space = store.train_words("w", ["guitar"], **QUICK)  # as one word it could teach nothing
    assert len(space.update(["guitar"])) == 4
    for word in "guitar", "piano":
        assert space.embed([word]).vectors == pytest.approx(space[word][None])
    for texts in ["drum/flute"], ["-"], ["*"], ["."], ["guitar", "a.txt"]:
        assert len(space.embed(texts).vectors) == len(texts)
    for path in "guitar", [tmp_path / "guitar"], ["a.txt"], ["./guitar"], ["a.log"], ["*.txt"]:
        assert len(space.embed(path).vectors) == 10
    with pytest.raises(DataError, match="no file"):
        space.embed(["missing.txt"])
    assert store.train_documents("d", ["guitar", "piano"], method="tfidf").labels == ["guitar", "piano"]


@pytest.mark.parametrize("index", [[7, 3, 5], ["x", "y", "z"], pd.Index([7, 3, 5], name="id")])
def test_an_index_gives_the_keys(store, index):
    frame = pd.DataFrame({"text": ["cats purr", "dogs bark", "owls hoot"], "name": list("abc")}, index)
    keys = list(map(str, index))
    words = store.train_words("w", frame.text, min_count=1, **QUICK)
    for source, options in (frame.text, {}), (frame.text.str.split(), {}), (frame, {"text_column": "text"}):
        space = store.train_documents("d", source, method="tfidf", force=True, **options)
        assert space.keys == keys
        assert space.similar(text="dogs")[0].key == keys[1]
        for model in space, words:
            assert model.embed(source[1:], **options).keys.to_pylist() == keys[1:]
    assert store.train_documents("k", frame, text_column="text", key="name").keys == list("abc")
    with pytest.raises(DataError, match="reset_index"):
        store.train_documents("twice", pd.concat([frame.text] * 2))


def test_a_named_index_keeps_its_columns_when_a_text_changes(store):
    texts = pd.Series(["cats purr", "dogs bark"], pd.Index([4, 9], name="id"))
    store.train_documents("d", texts, method="tfidf").set_attributes({"key": ["9"], "seen": [True]})
    space = store.train_documents("d", texts.replace("dogs bark", "dogs growl"), method="tfidf")
    assert space.attributes(["9"])["seen"].to_pylist() == [True]


def test_a_training_that_loses_much_says_so(store, topic_lines):
    codes = [f"{n:030} of {n:031}" for n in range(99)]
    with pytest.raises(DataError, match=r"drops 198 of 297 tokens.*lower `min_count`"):
        store.train_documents("d", codes, min_count=2)
    assert len(store.train_words("all", codes, min_count=1, **QUICK)) == 199
    half = store.train_words("half", [f"some words a{n} b{n} c{n}" for n in range(99)], **QUICK)
    assert "drops 297 of 495 tokens" in half.info()["notices"][0]
    with pytest.raises(DataError, match="12,000 tokens learnt almost nothing"):
        store.train_words("idle", topic_lines, learning_rate=1e-6, **QUICK)
    toy = store.train_words("toy", ["a b c"], min_count=1, learning_rate=1e-6, **QUICK)
    assert "learnt almost nothing" in toy.info()["notices"][0]
    assert store.train_words("sound", topic_lines, **QUICK).info()["notices"] == []
    with pytest.raises(DataError, match="knows 1 of the documents' 298 tokens"):
        store.train_documents("d", [*codes, "t0w0"], words="sound")


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("上海。", ["上海"]),
        ("去上海大学吧", ["上海大学"]),
        ("上海上海大学海", ["上海", "上海大学", "海"]),
        ("(T-shirt),", ["t-shirt"]),
        ("a t-shirt/shirt", ["t-shirt", "shirt"]),
        ("t+shirt", ["t", "shirt"]),
        ("the U.S., t+", ["U.S.", "t+"]),
        ("hot  dog! dog", ["hot dog", "dog"]),
    ],
)
def test_the_longest_key_is_matched_first(store, text, keys):
    known = [
        "上",
        "海",
        "上海",
        "上海大学",
        "t",
        "t+",
        "shirt",
        "t-shirt",
        "U.S.",
        "hot",
        "dog",
        "hot dog",
        ",",
    ]
    space = store.import_vectors("w", (known, np.eye(len(known))))
    assert space.embed_texts([text]).vectors[0] == pytest.approx(space[keys].mean(axis=0))


def test_free_text_on_pretokenized_words(store):
    space = store.train_words("w", ["上海 A A-1 B"] * 9, pretokenized=True, **QUICK)
    found = space.embed_texts(["上海上海。", "A-1,", "A-2", "b"]).vectors
    assert found == pytest.approx(np.vstack([space[["上海", "A-1"]], np.zeros((2, 4))]))


@pytest.mark.parametrize(
    "keys",
    [
        ["0", "1", "2"],
        ["doc_1", "doc_2", "times"],
        ["cat.jpg", "dog.jpg", "times"],
        ["I was charged twice", "Where is my card?", "times"],
        ["我们喜欢音乐", "他们喜欢电影", "times"],
    ],
)
def test_free_text_needs_keys_that_are_words(store, keys):
    space = store.import_vectors("v", (keys, np.eye(3)))
    for ask in (
        lambda: space.similar(text="2 times"),
        lambda: space.embed(["2 times"]),
        lambda: store.train_documents("d", ["2 times"], words="v"),
    ):
        with pytest.raises(UsageError, match="needs word vectors"):
            ask()
    assert len(space.similar(keys[0])) == 2
