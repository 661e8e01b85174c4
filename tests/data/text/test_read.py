import gzip
from collections import Counter
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from x2vec.core.errors import DataError, UsageError
from x2vec.data.text import _chunks, _inputs, _phrases
from x2vec.data.text.read import encode_text, read_text
from x2vec.data.text.settings import TextSettings


def spelt(sequences):
    return [[sequences.keys[i] for i in sequences.ids[a:b]] for a, b in pairwise(sequences.offsets)]


def read(sources, **options):
    return spelt(read_text(sources, TextSettings(**options), 1))


def saved(folder, data, name="a.txt"):
    (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return folder / name


def test_sentences_with_their_full_stops():
    text = ["I like NLP. I enjoy flying. I like deep learning.", '"Pi is 3.14!" 好。对']
    found = read(text, sentences=True, keep_case=True, keep_punctuation=True)
    expected = [
        "I like NLP .",
        "I enjoy flying .",
        "I like deep learning .",
        '" Pi is 3.14 ! "',
        "好 。",
        "对",
    ]
    assert [" ".join(sentence) for sentence in found] == expected


def test_counts_order_and_rare_words():
    found = read_text(["b A a c", "", "a B d"], TextSettings(), 2)
    assert (found.keys, found.counts.tolist(), found.rare) == (["a", "b"], [3, 2], {"c": 1, "d": 1})
    assert spelt(found) == [["b", "a", "a"], [], ["a", "b"]]


@pytest.mark.parametrize("block", [4, 5, 7, 1 << 20])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_line_ends_marks_and_encodings(tmp_path, monkeypatch, block, end, encoding):
    monkeypatch.setattr(_inputs, "BLOCK_BYTES", block)
    for last in ("", end):
        path = saved(tmp_path, (end.join(["Café x", "", "é", "y z"]) + last).encode(encoding))
        assert read(path, encoding=encoding, pretokenized=True) == [["Café", "x"], [], ["é"], ["y", "z"]]


@examples(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.text(st.characters(codec="utf-8") | st.sampled_from("aB1+.,'_#@ \u0301\u200d中\x1b["), max_size=30)
    ),
    st.sampled_from([{}, {"keep_punctuation": True, "keep_case": True}, {"pretokenized": True}]),
)
def test_the_corpus_and_queries_agree(lines, options):
    lines = ["one word", *lines]
    text = read_text(lines, TextSettings(**options), 1)
    assert spelt(text) == list(map(text.tokenizer.tokenize, lines))


@pytest.mark.parametrize("separator", [" ", "，"])
def test_one_long_line_is_one_sequence_on_any_number_of_threads(tmp_path, monkeypatch, separator):
    monkeypatch.setattr(_inputs, "BLOCK_BYTES", 300_007)
    numbers = np.random.default_rng(0).integers(0, 200_000, 150_000).tolist()
    words = [f"longprefix{n}é" if n % 3 else f"w{n}" if n % 2 else chr(0x4E00 + n % 9999) for n in numbers]
    path = saved(tmp_path, separator.join(words))
    one, three = (read_text(path, TextSettings(), 1, threads) for threads in (1, 3))
    assert spelt(one) == [words]
    assert list(zip(one.keys, one.counts.tolist(), strict=True)) == Counter(words).most_common()
    assert (one.keys, one.ids.tolist()) == (three.keys, three.ids.tolist())


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["我们喜欢音乐，他们喜欢电影。"], ["我们 喜欢 音乐 他们 喜欢 电影"]),
        (["我们喜欢 Python 和音乐"], ["我们 喜欢 python 和 音乐"]),
        (["ฉันรักภาษาไทย เขาชอบกินข้าว"], ["ฉัน รัก ภาษา ไทย เขา ชอบ กิน ข้าว"]),
        (
            ["我 研究 自然语言 。", "自然语言", "消しゴム を 買う"],
            ["我 研究 自然语言", "自然语言", "消しゴム を 買う"],
        ),
        (["我 研究 自然语言", "我们喜欢古典音乐"], ["我 研究 自然语言", "我们 喜欢 古典 音乐"]),
    ],
)
def test_text_without_spaces_is_segmented_unless_it_is_split(lines, expected):
    assert [" ".join(line) for line in read(lines)] == expected


def test_a_run_may_be_longer_than_a_token(tmp_path):
    assert read(saved(tmp_path, "我们喜欢音乐" * 9000)) == [["我们", "喜欢", "音乐"] * 9000]


@pytest.mark.parametrize("piece", [1, 2, 3, 100])
def test_rare_words_are_dropped_piece_by_piece(monkeypatch, piece):
    monkeypatch.setattr("x2vec.data.text.read._PIECE_TOKENS", piece)
    found = read_text(["", "x a b", "y", "", "b z a a", ""], TextSettings(), 2)
    assert spelt(found) == [[], ["a", "b"], [], [], ["b", "a", "a"], []]


def test_python_iterables():
    assert read(line for line in [None, "Hello\nworld", "x\n"]) == [[], ["hello", "world"], ["x"]]
    assert read(["hello", "world"]) == [["hello"], ["world"]]
    lists = [["New York", "."], [], ("a", 7)]
    assert read(tokens for tokens in lists) == [["New York", "."], [], ["a", "7"]]


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ([], "no words"),
        (["... ?"], "no words"),
        (["data/missing"], "no file or folder"),
        (["missing.txt"], "no file or folder"),
        ([["a"], "b c"], "Expected a list of tokens"),
        (["b c", ["a"]], "of type list"),
        ([["a", None]], "neither text"),
        ([["a\0b"]], "NUL"),
        (["a \ud800"], "surrogate"),
        (pa.table({"text": ["a"]}), "text_column"),
    ],
)
def test_bad_iterables(sources, message):
    with pytest.raises((DataError, UsageError), match=message):
        read(sources)


def test_files_keep_apart(tmp_path):
    paths = [saved(tmp_path, "a\nb"), saved(tmp_path, "", "b.txt"), saved(tmp_path, "c\n", "c.txt")]
    assert read(tmp_path) == read(map(str, paths)) == read(iter(paths)) == [["a"], ["b"], ["c"]]


def test_a_text_column(tmp_path):
    path = saved(tmp_path, 'id;Text\n1;"One\nrow"\n2;\n3;NA\n', "a.csv")
    assert read(path, text_column="text") == [["one", "row"], [], ["na"]]
    assert read(path, text_column="text", rows="id > 2") == [["na"]]
    assert read(pa.table({"text": ["A b", None]}), text_column="text") == [["a", "b"], []]


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        (b"", "a.txt", "no words"),
        (b"caf\xe9 x", "a.txt", "`encoding`"),
        (b"cut \xe4\xb8", "a.txt", "`encoding`"),
        ("text".encode("utf-16-le"), "a.txt", "NUL.*`encoding`"),
        (gzip.compress(b"text"), "a.txt", "not UTF-8 text"),
        (b"%PDF-1.7\n%\xe2\xe3\xcf\xd3", "a.pdf", "not UTF-8 text"),
        (b'{"text": "a"}', "a.jsonl", "`text_column`"),
        (b"ok " + b"x" * (_chunks.MAX_TOKEN_BYTES + 1) + b" ok", "a.txt", "token of more than 65,536 bytes"),
        ("é".encode() * 2_000_000, "a.txt", "token of more than 65,536 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(tmp_path, data, name, message):
    with pytest.raises(DataError, match=message):
        read(saved(tmp_path, data, name))


@pytest.mark.parametrize(
    "options", [{"pretokenized": True, "sentences": True}, {"phrase_threshold": 3}, {"delimiter": ";"}]
)
def test_an_unused_option_is_an_error(options):
    with pytest.raises(UsageError):
        TextSettings.parse(options)


@pytest.mark.parametrize("step", [1000, 1 << 22])
def test_phrases_are_gensims(monkeypatch, step):
    from gensim.models.phrases import Phrases

    monkeypatch.setattr(_phrases, "_STEP", step)
    random = np.random.default_rng(0)
    units = [[f"w{n}"] for n in range(150)] + [[f"w{n}", f"w{n + 1}"] for n in range(140, 160)]
    lines = [
        list(chain.from_iterable(units[n] for n in random.integers(0, len(units), random.integers(0, 12))))
        for _ in range(3000)
    ]
    expected = list(Phrases(lines).freeze()[lines])
    assert sum("_" in token for line in expected for token in line) > 500
    found = read_text(lines, TextSettings(phrases=True), 1)
    assert spelt(found) == expected
    assert dict(zip(found.keys, found.counts.tolist(), strict=True)) == Counter(chain.from_iterable(expected))


def test_encoding_against_a_known_vocabulary():
    found = encode_text(["New York is new", "zzz"], TextSettings(phrases=True), ["the", "new", "new_york"])
    assert spelt(found) == [["new_york", "new"], []]
    assert (found.counts.tolist(), found.rare) == ([0, 1, 1], {"is": 1, "zzz": 1})
    assert spelt(encode_text(["", "?"], TextSettings(phrases=True), ["the"])) == [[], []]
