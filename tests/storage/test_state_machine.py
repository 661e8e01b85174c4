"""Any run of edits leaves a space equal to a dictionary, and its searches equal to brute force."""

import tempfile

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import x2vec

keys = st.sampled_from([f"k{number}" for number in range(24)] + ["é ü", "it's", "007"])
seeds = st.integers(0, 2**16)


class Edits(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.store = x2vec.open(self.folder.name)
        vectors = np.random.default_rng(0).normal(size=(12, 4)).astype(np.float32)
        names = [f"k{number}" for number in range(12)]
        self.space = self.store.import_vectors("s", (names, vectors), attributes={"price": list(range(12))})
        self.model = {
            name: (vector, price) for price, (name, vector) in enumerate(zip(names, vectors, strict=True))
        }
        self.history = {}

    def teardown(self):
        self.folder.cleanup()

    @rule(
        names=st.lists(keys, min_size=1, max_size=4, unique=True),
        seed=seeds,
        price=st.sampled_from([None, 3, 2.5, 70_000]),
    )
    def add(self, names, seed, price):
        vectors = np.random.default_rng(seed).normal(size=(len(names), 4)).astype(np.float32) * (seed % 7 > 0)
        self.space.add(names, vectors, attributes=None if price is None else {"price": [price] * len(names)})
        for name, vector in zip(names, vectors, strict=True):
            self.model[name] = vector, self.model.get(name, (None, None))[1] if price is None else price

    @rule(names=st.lists(keys, min_size=1, max_size=8, unique=True))
    def remove(self, names):
        present = [name for name in names if name in self.model]
        if present != names:
            with pytest.raises(x2vec.NotFoundError):
                self.space.remove(names)
        self.space.remove(present)
        self.model = {name: row for name, row in self.model.items() if name not in names}

    @rule(name=keys, price=st.sampled_from([1, 9.75]))
    def reprice(self, name, price):
        if name in self.model:
            self.space.set_attributes({"key": [name], "PRICE": [price]})
            self.model[name] = self.model[name][0], price

    @rule(kind=st.sampled_from(["auto", "ivf", "lsh", "hnsw", "kdtree"]))
    def reindex(self, kind):
        self.space.build_index(kind, recall=0.999)

    @rule(seed=seeds)
    def rollback(self, seed):
        kept = [row["version"] for row in self.space.versions()]
        self.space.rollback(kept[seed % len(kept)])
        self.model = dict(self.history[kept[seed % len(kept)]])

    @rule(keep=st.sampled_from([None, 1]))
    def compact(self, keep):
        self.store.compact(keep=keep)
        self.space.refresh()

    @invariant()
    def agrees(self):
        self.history[self.space.version] = dict(self.model)
        space = self.space
        assert sorted(space.keys) == sorted(self.model)
        assert len(space) == len(self.model)
        assert all(
            np.array_equal(v, self.model[key][0]) for key, v in zip(space.keys, space.vectors, strict=True)
        )
        assert space.attributes()["price"].to_pylist() == [self.model[key][1] for key in space.keys]
        query = np.random.default_rng(space.version).normal(size=4)
        for where, passes in ((None, lambda _: True), ("price > 2.6", lambda price: (price or 0) > 2.6)):
            scores = {
                key: vector @ query / (np.linalg.norm(vector) * np.linalg.norm(query) or 1)
                for key, (vector, price) in self.model.items()
                if passes(price)
            }
            hits = space.similar(query, 5, where=where)
            assert [hit.score for hit in hits] == pytest.approx(sorted(scores.values())[::-1][:5], abs=1e-5)
            assert [hit.score for hit in hits] == pytest.approx([scores[hit.key] for hit in hits], abs=1e-5)


def test_edits_agree_with_a_dictionary(monkeypatch):
    monkeypatch.setattr("x2vec.space.edits._DELTA_FLOOR", 9)
    run_state_machine_as_test(Edits, settings=settings(max_examples=8, stateful_step_count=16))
