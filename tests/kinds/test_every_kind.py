"""What holds for every registered kind, and for each of its methods. A new kind needs only an example."""

import pickle
from typing import NamedTuple

import numpy as np
import pytest
from sklearn.base import clone

import x2vec
from tests.space import worlds
from x2vec.kinds.base import kind_named
from x2vec.registry import ANALYSES, KINDS

THINGS = list(range(40))
TEXTS = [f"k{thing} k{thing % 3} k{thing % 7} #t{thing % 3}" for thing in THINGS] * 15
NUMBERS = worlds.numbers(THINGS, 16)


class Example(NamedTuple):
    sources: object
    new: object  # for `embed` and `update`
    options: dict = {}  # noqa: RUF012


EXAMPLES = {
    "words": Example(TEXTS, ["k1 k2 k5", "k3 k4"] * 2, {"min_count": 1}),
    "items": Example(
        worlds.sales(worlds.lines(THINGS) * 5),
        worlds.sales(["k1 k2 k9"] * 4, first=1000),
        worlds.SALES | {"min_count": 1},
    ),
    "table": Example(NUMBERS, NUMBERS[:4] + 0.1),
    "documents": Example(TEXTS, ["k1 k2 k5", "k3 k4"] * 2, {"min_count": 1}),
    "graph": Example([(f"k{n}", f"k{(n + step) % 40}") for n in THINGS for step in (1, 3)], [("new", "k1")]),
    "images": Example(NUMBERS.reshape(-1, 4, 4), NUMBERS[:4].reshape(-1, 4, 4)),
    "series": Example(NUMBERS.ravel()[:90], NUMBERS.ravel()[90:120], {"window": 6}),
    "imported": Example(([f"k{thing}" for thing in THINGS], NUMBERS[:, :4]), ["k1 k2 k5", "k3 k4"] * 2),
}


def able_to(ability):
    return [name for name in KINDS if ability in kind_named(name).abilities]


METHODS = [(kind, method) for kind in able_to("train") for method in kind_named(kind).training().methods]
every_kind = pytest.mark.parametrize("kind", KINDS)
every_method = pytest.mark.parametrize(("kind", "method"), METHODS)


def new_input(kind):
    new = EXAMPLES[kind].new
    return iter(new) if "text" in kind_named(kind).abilities else new


def trained(store, kind, **options):
    example = EXAMPLES[kind]
    if kind not in able_to("train"):
        return store.import_vectors("s", example.sources)
    return store.train(kind, "s", example.sources, **{"dim": 4, "threads": 1} | example.options | options)


@every_method
def test_a_training_answers_and_repeats(store, kind, method):
    space = trained(store, kind, method=method)
    facts = space.info()
    assert (facts["kind"], facts["method"], facts["settings"]["dim"]) == (kind, method, 4)
    assert np.asarray(space).shape == (len(set(space.keys)), 4)
    assert np.isfinite(space).all()
    assert len(store["s"].similar(space.keys[0], k=3)) == 3
    assert np.array_equal(trained(x2vec.open(":memory:"), kind, method=method), space)


@every_method
def test_a_retrain_turns_its_model_with_its_vectors(store, kind, method):
    """What is embedded or recommended is the same as from a training that had nothing to align with."""
    first = trained(store, kind, method=method, seed=1).snapshot()
    second, alone = (trained(each, kind, method=method, seed=2) for each in (store, x2vec.open(":memory:")))
    assert np.allclose(second.vectors @ second.vectors.T, alone.vectors @ alone.vectors.T, atol=1e-3)
    if kind_named(kind).is_aligned:
        apart = [np.linalg.norm(space.vectors - first.vectors) for space in (second, alone)]
        assert apart[0] <= apart[1] + 1e-4
    if "embed" in second.abilities:
        scores = [space.embed(new_input(kind)).vectors @ space.vectors.T for space in (second, alone)]
        assert np.allclose(*scores, atol=1e-3)
    if "recommend" in second.abilities:
        scores = [[hit.score for hit in space.recommend(space.keys[0], k=2)] for space in (second, alone)]
        assert scores[0] == pytest.approx(scores[1], rel=0.01)


@every_kind
@pytest.mark.parametrize("ability", ["tune", "update", "embed", "text", "recommend", "evaluate"])
def test_it_can_do_what_it_lists_and_refuses_the_rest(store, tmp_path, kind, ability):
    space, example = trained(store, kind), EXAMPLES[kind]
    (pairs := tmp_path / "pairs.tsv").write_text("".join(f"k{n}\tk{n + 1}\t{n % 5}\n" for n in range(20)))
    uses = {
        "tune": lambda: store.tune(kind, "tuned", example.sources, trials=1, dim=4, **example.options),
        "update": lambda: space.update(example.new).versions()[1:],
        "embed": lambda: space.embed(new_input(kind)).vectors,
        "text": lambda: space.similar(text="k1 k2"),
        "recommend": lambda: space.recommend(space.keys[0]),
        "evaluate": lambda: space.evaluate(pairs if kind_named(kind).holds_words else None),
    }
    if ability in kind_named(kind).abilities:
        assert len(uses[ability]())
    else:
        with pytest.raises(x2vec.UsageError, match=kind):
            uses[ability]()
        assert [version["version"] for version in space.versions()] == [1]


@every_kind
@pytest.mark.parametrize("analysis", ANALYSES)
def test_an_analysis_is_stored_outlasts_edits_and_ends_with_a_retrain(store, kind, analysis):
    space = trained(store, kind)
    space.set_attributes({"key": space.keys[:30], "side": ["left", "right"] * 15})
    options = {"cluster": {"k": 3}, "map": {"method": "pca"}, "predict": {"column": "side"}}
    space.analyse(analysis, **options.get(analysis, {}))
    before = store["s"].stored(analysis).to_arrow().to_pylist()
    space.remove(gone := space.keys[-1])
    after = pickle.loads(pickle.dumps(store["s"].stored(analysis)))
    assert after.to_arrow().to_pylist() == [row for row in before if row["key"] != gone]
    with pytest.raises(x2vec.NotFoundError):
        trained(store, kind).stored(analysis)


@pytest.mark.parametrize("kind", able_to("train"))
def test_an_unknown_option_or_method_is_refused(store, kind):
    with pytest.raises(x2vec.UsageError, match='Did you mean "dim"'):
        trained(store, kind, vector_size=4)
    with pytest.raises(x2vec.UsageError, match='`method` cannot be "glove"'):
        trained(store, kind, method="glove")
    assert not len(store)


@pytest.mark.parametrize("kind", [kind for kind in able_to("embed") if kind in able_to("train")])
def test_the_transformer_gives_what_embed_gives(store, kind):
    example = EXAMPLES[kind]
    step = clone(x2vec.Transformer(kind, dim=4, threads=1, **example.options))
    assert step.fit_transform(example.sources).shape[1] == 4
    expected = trained(store, kind).embed(new_input(kind)).vectors
    assert np.array_equal(step.transform(example.new), expected)
    assert np.array_equal(pickle.loads(pickle.dumps(step)).transform(example.new), expected)
