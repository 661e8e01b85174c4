"""Scripts and spellings, from training through update, retrain and rollback to queries."""

import random
import unicodedata

import numpy as np
import pytest

from x2vec import NotFoundError, UsageError
from x2vec.data.text.tokens import Tokenizer

QUICK = {"dim": 8, "epochs": 10, "subsample": 0, "threads": 1}
FRUIT, MUSIC = ["苹果", "香蕉", "西瓜"], ["钢琴", "吉他", "音乐"]


def lines_of(*groups, joiner=" "):
    draw = random.Random(0)
    return [joiner.join(draw.choices(groups[n % len(groups)], k=6)) for n in range(300)]


@pytest.fixture
def first_rules(monkeypatch):
    """Calls a training as releases did that recorded no tokenizer."""

    def call(train, *arguments, **options):
        with monkeypatch.context() as patch:
            patch.setattr("x2vec.data.text.read.VERSION", 1)
            patch.setattr(Tokenizer, "resolved", {"language": None})
            return train(*arguments, **options)

    return call


def test_chinese_gives_vectors_of_words(store):
    space = store.train_words("w", lines_of(FRUIT, MUSIC, joiner=""), **QUICK)
    assert set(space) == {*FRUIT, *MUSIC}
    assert {hit.key for hit in space.similar("苹果", k=2)} == {"香蕉", "西瓜"}
    assert space.similar(text="钢琴和吉他。")[0].key == "音乐"
    assert set(space.update(["苹果葡萄香蕉"] * 9)) == {*FRUIT, *MUSIC, "葡萄"}
    with pytest.raises(NotFoundError, match="similar --text"):
        space.similar("苹果香蕉")


@pytest.mark.parametrize("joiner", ["", " "])
def test_chinese_documents_embed_as_they_trained(store, joiner):
    lines = lines_of(FRUIT, ["自然语言", *MUSIC], joiner=joiner)
    space = store.train_documents("d", lines, method="tfidf", dim=4)
    assert space.embed_texts(lines).vectors == pytest.approx(space.vectors, abs=1e-4)
    assert {int(hit.key) % 2 for hit in space.similar(text="我喜欢自然语言")} == {1}


def test_an_older_space_keeps_its_rules_until_it_is_retrained(store, first_rules):
    lines = lines_of(["C++", "İzmir", "苹果"], ["tea", "milk"])
    old = {"c", "i\u0307zmir", "苹", "果", "tea", "milk"}
    space = first_rules(store.train_words, "w", lines, **QUICK)
    assert "tokenizer" not in space.info()["settings"]
    assert set(space.update(lines)) == old
    assert space["İzmir"].tolist() == space["i\u0307zmir"].tolist()
    assert space.embed_texts(["苹果"]).vectors.any()
    with pytest.raises(NotFoundError):
        space["C++"]
    space = store.train_words("w", lines, force=True, **QUICK)
    assert set(space) == {"c++", "izmir", "苹果", "tea", "milk"}
    store.rollback("w")
    assert set(store["w"].update(lines)) == old


def test_an_older_space_still_splits_a_column_of_lists(store, first_rules):
    space = first_rules(store.train_words, "w", {"t": ["new york city"] * 9}, text_column="t", **QUICK)
    assert set(space.update({"t": [["new york", "city"]] * 9})) == {"new", "york", "city"}


TURKISH = ["ILIK", "ılık", "Ilık", "su"], ["İLİK", "ilik", "kemik"]


def test_turkish_is_recognised_once_and_remembered(store):
    space = store.train_words("w", lines_of(*TURKISH), **QUICK)
    assert set(space) == {"ılık", "su", "ilik", "kemik"}
    assert space.info()["settings"]["language"] == "tr"
    assert [space.similar(word)[0].key for word in ("ILIK", "İlik")] == ["su", "kemik"]
    assert "ırmak" in space.update(["Irmak su"] * 9).keys  # too little to tell its language by
    with pytest.raises(UsageError, match="cannot change `language`"):
        space.update(["su su"], language="en")
    assert "ılık" in store.train_words("w", lines_of(*TURKISH) * 2, language="en", force=True, **QUICK).keys
    assert store["w"]["ILIK"].tolist() == store["w"]["ilik"].tolist()
    store.rollback("w")
    assert store["w"]["ILIK"].tolist() == store["w"]["ılık"].tolist()


def test_the_language_may_be_given_and_names_do_not_change_it(store, cli, tmp_path):
    (path := tmp_path / "a.txt").write_text("It is in İzmir\n" * 30 + "It is Kadıköy\n", encoding="utf-8")
    assert set(store.train_words("w", path, **QUICK)) == {"it", "is", "in", "izmir"}
    assert cli("train", "words", "az", path, "--language", "az-AZ").status == 0
    assert "ıt" in store["az"].keys
    assert "two letters" in cli("train", "words", "x", path, "--language", "turkish").err


def test_documents_borrow_the_rules_with_the_words(store):
    store.train_words("w", lines_of(*TURKISH), **QUICK)
    space = store.train_documents("d", ["su", "kemik"], words="w")
    assert [space.similar(text=text)[0].key for text in ("ILIK", "İLİK")] == ["0", "1"]


def test_names_with_signs_are_keys_of_their_own(store):
    space = store.train_words("w", lines_of(["C++", "cmake"], ["C#", ".NET"], ["C", "libc"]), **QUICK)
    assert [space.similar(name)[0].key for name in ("C++", "C#", "C")] == ["cmake", ".net", "libc"]
    assert space.similar(text="(C#).")[0].key == ".net"
    for other in "C+", "$c", "c%":
        with pytest.raises(NotFoundError):
            space[other]


def test_a_decomposed_file_name_gives_a_composed_key(store, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    decomposed = unicodedata.normalize("NFD", "zoë.txt")
    (folder / decomposed).write_text("cats purr")
    (folder / "al.txt").write_text("dogs bark")
    space = store.train_documents("d", folder, method="tfidf")
    assert space.keys == ["al.txt", "zoë.txt"]
    assert space[decomposed].tolist() == space["zoë.txt"].tolist()
    held = store.import_vectors("held", ([decomposed, "al.txt"], np.eye(2)))
    assert held["zoë.txt"].tolist() == [1, 0]


def test_clauses_between_spaces_are_segmented(store):
    lines = ["今天 我们喜欢北京的音乐 哈哈", "好的 谢谢", "明天 见"] * 20
    assert {"北京", "音乐"} <= set(store.train_words("w", lines, **QUICK))
