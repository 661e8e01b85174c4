import numpy as np
import pytest

from x2vec import DataError, NotFoundError, UsageError
from x2vec.core.metric import unit

QUICK = {"dim": 16, "epochs": 5, "subsample": 0, "threads": 1}


def topics_of(hits):
    return {hit.key[:2] for hit in hits}


@pytest.mark.parametrize("options", [QUICK, {**QUICK, "method": "cbow"}, {"method": "svd", "dim": 8}])
def test_each_method_finds_the_topics(store, topic_lines, options):
    space = store.train_words("w", iter(topic_lines), **options)
    assert len(space) == 72
    assert topics_of(space.similar("T2w3")) == {"t2"}
    assert space.attributes(["t0w0"])["count"].to_pylist() == [" ".join(topic_lines).split().count("t0w0")]


def test_unknown_keys_are_explained(store, topic_lines):
    space = store.train_words("w", [*topic_lines, "Unicorn unicorn"], **QUICK)
    with pytest.raises(NotFoundError, match="too rare, seen 2 times where `min_count` was 5"):
        space.similar("Unicorn")
    with pytest.raises(NotFoundError, match=r'never seen in training\. Did you mean "t1w11"') as error:
        space["t1w11x"]
    assert error.value.suggestions[0] == "t1w11"
    with pytest.raises(NotFoundError, match="similar --text`, or train with `phrases`"):
        space.similar("t0w1 t0w2")


def test_a_dim_above_the_rank_is_adjusted_and_stated(store):
    space = store.train_words("w", [["a", "b", "c"]] * 9, method="svd", weighting="raw")
    assert (space.dim, space.info()["notices"]) == (3, ["The data has rank 3, so dim is 3 instead of 100."])


@pytest.mark.parametrize(
    ("text", "options", "status", "message"),
    [
        ("", [], 1, "no words"),
        ("a b c", ["--min-count", 50], 1, "Lower --min-count"),
        ("a\nb\n" * 9, [], 1, "18 of 18 tokens are alone in their line"),
        ("a a a\n" * 9, [], 1, 'The only word to learn is "a"'),
        ("".join(f"id {n:040}\n" for n in range(50)), [], 1, "drops 50 of 100 tokens"),
        ("a b c " * 4000, ["--learning-rate", 1e5, "--subsample", 0], 1, "--learning-rate"),
        ("text\nhello\n", ["--text-column", "body"], 1, 'no column "body"'),
        ("a b", ["--method", "svd", "--negative", 3], 2, "svd does not use --negative"),
        ("a b", ["--dim", 0], 2, "--dim cannot be"),
    ],
    ids=range(9),
)
def test_bad_input_is_one_line_and_harms_nothing(store, cli, tmp_path, text, options, status, message):
    store.train_words("w", ["a b c"], method="svd", min_count=1)
    (tmp_path / "in.txt").write_text(text)
    result = cli("train", "words", "w", tmp_path / "in.txt", *options)
    errors = [line for line in result.err.splitlines() if not line.startswith(("Training", "Reading"))]
    assert (result.status, len(errors), result.out) == (status, 1, "")
    assert message in errors[0]
    assert (store["w"].version, len(store["w"])) == (1, 3)


def test_a_misspelt_option_is_an_error(store):
    with pytest.raises(UsageError, match='Did you mean "window"'):
        store.train_words("w", [["a", "b"]], windw=3)


def test_a_retrain_faces_the_same_way(store, topic_lines):
    first = store.train_words("w", topic_lines, **QUICK).vectors
    again, apart = (store.train_words(name, topic_lines, seed=1, **QUICK).vectors for name in ("w", "other"))
    assert (unit(first) * unit(again)).sum(axis=1).min() > 0.9
    assert (unit(first) * unit(apart)).sum(axis=1).mean() < 0.6
    np.testing.assert_allclose(again @ again.T, apart @ apart.T, atol=1e-4)


def test_a_collapsed_retrain_needs_force(store, topic_lines):
    store.train_words("w", topic_lines, **QUICK)
    with pytest.raises(DataError, match=r"rows fell from 12,000 to 2,400.*`force`"):
        store.train_words("w", topic_lines[:300], **QUICK)
    assert store.train_words("w", topic_lines[:300], force=True, **QUICK).version == 2


@pytest.mark.parametrize("options", [QUICK, {"method": "svd", "dim": 8}])
def test_update_adds_words_and_keeps_the_rest(store, topic_lines, options):
    space = store.train_words("w", [*topic_lines, "t4w1 slow slow slow"], **options).remove("t4w2")
    space.add(["mine"], np.ones((1, space.dim)), labels=["My own"])
    before = space.snapshot()
    space.update(line.replace("t4w0", "Novel") for line in [*topic_lines[4::6], "t4w1 slow slow once"])
    assert set(space) - set(before) == {"novel", "slow"}
    assert set(before) <= set(space)
    assert topics_of(space.similar("novel", 5, where="key <> 'slow'")) == {"t4"}
    assert (unit(before.vectors) * unit(space[before.keys])).sum(axis=1).min() > 0.9
    assert space.attributes(["slow", "My own"])["count"].to_pylist() == [5, None]
    assert "t4w2" not in space.update(topic_lines[4::6])
    with pytest.raises(UsageError, match="`dim`"):
        space.update(topic_lines, dim=3)


def test_tune_beats_a_poor_start_and_keeps_given_options(store, topic_lines):
    fixed = {"dim": 8, "negative": 5, "epochs": 2, "threads": 1}
    space = store.tune("words", "w", topic_lines, trials=6, **fixed)
    facts = space.info()
    best, *others = facts["report"]["trials"]
    assert len(others) == 5
    assert best["score"] > next(trial["score"] for trial in others if trial["trial"] == 1)
    assert (
        facts["settings"] | fixed | {name: best[name] for name in ("window", "subsample")}
        == facts["settings"]
    )


def test_a_spent_budget_still_trains_the_defaults(cli, tmp_path, topic_lines):
    (tmp_path / "in.txt").write_text("\n".join(topic_lines))
    (tmp_path / "pairs.csv").write_text("t0w0,t0w1,9\nt0w0,t1w1,1\nt2w0,t2w1,8\nt2w0,t3w1,2\n")
    options = [
        "--budget",
        "0s",
        "--method",
        "svd",
        "--dim",
        6,
        "--benchmark",
        tmp_path / "pairs.csv",
        "--format",
        "json",
    ]
    (trial,) = cli("tune", "words", "w", tmp_path / "in.txt", *options).json["report"]["trials"]
    assert trial["window"] == 5
    assert trial["score"] > 0.5


def test_evaluate_agrees_with_gensim(store, tmp_path):
    random = np.random.default_rng(0)
    bases, shift = random.normal(size=(30, 12)), random.normal(size=12)
    keys = [f"{side}{n}" for side in "ab" for n in range(30)]
    space = store.import_vectors(
        "w", (keys, np.vstack([bases, bases + shift + random.normal(size=(30, 12)) * 0.7]))
    )
    analogies, pairs = tmp_path / "analogies.txt", tmp_path / "pairs.tsv"
    analogies.write_text(": shift\n" + "".join(f"A{n} B{n} A{n + 1} B{n + 1}\n" for n in range(30)))
    pairs.write_text("# rated\n" + "".join(f"a{n}\tb{n * 7 % 31}\t{random.random()}\n" for n in range(30)))
    section, whole, rated = space.evaluate([analogies, pairs])
    peer = space.to_gensim()
    assert (
        0.2
        < whole["score"]
        == section["score"]
        == pytest.approx(peer.evaluate_word_analogies(analogies)[0])
        != 1
    )
    assert (whole["questions"], whole["skipped"], rated["skipped"]) == (29, 1, 1)
    assert rated["score"] == pytest.approx(peer.evaluate_word_pairs(pairs)[1].statistic)


def test_an_svd_update_does_not_depend_on_a_rotation(store, topic_lines):
    lines = [*topic_lines, *topic_lines[4::6] * 3]
    store.train_words("turned", topic_lines, **{**QUICK, "dim": 8})
    more = [line.replace("t4w0", "novel") for line in topic_lines[4::6]]
    plain, turned = (
        store.train_words(n, lines, method="svd", dim=8).update(more) for n in ("plain", "turned")
    )
    assert not np.allclose(plain["t4w1"], turned["t4w1"], atol=0.01)
    assert turned.vectors @ turned["novel"] == pytest.approx(plain.vectors @ plain["novel"], abs=1e-3)


def test_attributes_are_normalised_and_outlast_a_retrain(store, topic_lines):
    space = store.train_words("w", topic_lines, **QUICK)
    space.set_attributes({"key": ["T0W1", "t0w2", "T0W2"], "tag": ["x", "y", "z"]})
    space.add("t0w3", space["t0w3"], "Three")
    found = store.train_words("w", topic_lines[:1000], **QUICK).attributes(["t0w1", "t0w2", "Three"])
    assert found["tag"].to_pylist() == ["x", "y", None]


def test_plain_text_updates_a_space_trained_on_a_column(store, topic_lines):
    space = store.train_words("w", {"body": topic_lines}, text_column="body", rows="body <> 'x'", **QUICK)
    assert "novel" in space.update(["novel t0w1"] * 5, text_column="")


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ("Word 1,Word 2,Human (mean)", "{a},{b},{score}"),
        ("Some pairs of words\n", "{a} {b} {score}"),
        ("score,word1,word2", "{score},{a},{b}"),
        ("word1,word2,score,remark", "{a},{b},{score},checked"),
        (",word1,word2,similarity", "{n},{a},{b},{score}"),
        ("word1\tword2\tPOS\tSimLex999\tconc(w1)", "{a}\t{b}\tN\t{score}\t3"),
        ('"# rated";;', '"{a}";"{b}";{score},0'),
    ],
)
def test_pairs_as_they_are_published(store, tmp_path, head, line):
    space = store.import_vectors("w", (list("abcd"), [[1, 0], [3, 1], [1, 1], [0, 1]]))
    rows = [line.format(n=n, a="a", b=b, score=9 - n) for n, b in enumerate("bcd")]
    (tmp_path / "pairs.csv").write_text("\n".join([head, *rows]))
    (row,) = space.evaluate(tmp_path / "pairs.csv")
    assert (row["measure"], row["questions"], row["score"]) == ("spearman", 3, pytest.approx(1))
