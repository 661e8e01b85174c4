"""Any run of commands leaves a space of any kind equal to a plain model of who owns what."""

import tempfile
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import x2vec
from tests.space.worlds import ALL, CORE, WORLDS, column, files_holding, sales

NEW = ["new0", "new1"]  # things that no input has
picks, inputs = (
    st.integers(0, 99),
    st.sets(st.sampled_from(ALL[8:])).flatmap(lambda s: st.permutations([*CORE, *sorted(s)])),
)


@dataclass
class Training:
    number: int
    things: list
    clustered: set = field(default_factory=set)
    has_clusters: bool = False
    text: list = field(default_factory=list)  # that updates of words have taught


@dataclass
class Owned:
    added: dict = field(default_factory=dict)  # by thing: its vector
    learnt: set = field(default_factory=set)  # added, and then in an input
    removed: set = field(default_factory=set)
    stock: dict = field(default_factory=dict)
    where: str | None = None
    customers: set = field(default_factory=set)  # whose baskets were sent by update


class Commands(RuleBasedStateMachine):
    def __init__(self, kind):
        super().__init__()
        self.kind, self.world, self.folder = kind, WORLDS[kind], tempfile.TemporaryDirectory()
        self.store = x2vec.open(Path(self.folder.name, "store"))
        self.space = self.world.train(self.store, ALL[:11])
        self.training, self.owned, self.present = Training(1, ALL[:11]), Owned(), set(ALL[:11])
        self.history, self.forgotten, self.orders = {}, set(), 1000

    def teardown(self):
        self.folder.cleanup()

    def key(self, thing):
        return thing if thing in NEW else self.world.key(thing, self.training.things)

    def pick(self, number, things):
        return sorted(things, key=str)[number % len(things)]

    def attempt(self, command, force, must=(), may=()):
        """Run a command, which has to be refused for the reasons in `must` and only for those in `may`.

        Returns the reasons if it has gone ahead, and otherwise None.
        """
        version = self.space.version
        try:
            self.space = command()
        except x2vec.DataError as error:
            refusal = str(error)
        else:
            assert not must
            return set()
        reasons = {reason for reason in (*must, *may) if reason in refusal}
        assert reasons, refusal
        assert self.space.refresh().version == version
        if not force:
            return None
        self.space = command(force=True)
        return reasons | set(must)

    def at_risk(self, things, has_clusters=False):
        """The reasons for which a change to a training of `things` must be refused, and may be."""
        owned, must = self.owned, []
        if self.world.numbered and (owned.stock.keys() | owned.added.keys()) - {*things, *NEW}:
            must.append("no longer has")
        if owned.where and "cluster" in owned.where and not has_clusters:
            must.append("its filter")
        return must, ["that you added"] * bool(owned.added and not self.world.aligned)

    def carry_over(self, rows, reasons):
        """`rows` are the things for which the new training has vectors."""
        owned, keys = self.owned, set(self.space.keys)
        if "its filter" in reasons:
            owned.where = None
        if self.world.numbered:
            kept = {*self.training.things, *NEW}
            owned.stock = {thing: n for thing, n in owned.stock.items() if thing in kept}
            owned.added = {thing: vector for thing, vector in owned.added.items() if thing in kept}
            owned.learnt &= kept
        if "that you added" in reasons:
            owned.added = {}
        # A learnt vector was the training's, so it stays only where it still fits.
        owned.learnt = {t for t in owned.learnt if t in rows or self.world.aligned or self.key(t) in keys}
        self.present = (set(rows) - owned.removed) | owned.added.keys() | owned.learnt

    def retrained(self, things, reasons, text=()):
        owned, self.training = self.owned, Training(self.space.version, things, text=list(text))
        for thing in owned.added.keys() & set(things):
            # The user's vector stands only over the very vector that it replaced.
            if not np.array_equal(self.space[self.key(thing)], owned.added[thing]):
                owned.learnt.add(thing)
                del owned.added[thing]
        self.carry_over(things, reasons)

    @rule(things=inputs, force=st.booleans(), with_sent_text=st.booleans())
    def train(self, things, force, with_sent_text):
        must, may = self.at_risk(things)
        options = {"more": self.training.text} if self.training.text and with_sent_text else {}
        must += ["sent by `update`"] * bool(self.training.text and not with_sent_text)
        reasons = self.attempt(
            lambda **o: self.world.train(self.store, things, **options, **o), force, must, may
        )
        if reasons is not None:
            self.retrained(things, reasons)

    @rule(things=inputs)
    def train_another_kind(self, things):
        other = WORLDS["table" if self.kind == "imported" else "imported"]
        self.attempt(lambda: other.train(self.store, things), False, ["of the kind"])

    @precondition(lambda self: self.kind in ("words", "items") and self.present >= set(CORE))
    @rule(force=st.booleans())
    def update(self, force):
        self.orders += 1
        customer, line = f"customer-{self.orders}", " ".join(["k0 k1"] * (self.orders - 997))
        new = [line] if self.kind == "words" else sales(["k0 k1"], self.orders, customer)
        must = self.at_risk(self.training.things)[0]
        if (reasons := self.attempt(lambda **o: self.space.update(new, **o), force, must)) is None:
            return
        if self.kind == "words":  # the user's vectors are trained on with the rest
            self.training = Training(
                self.space.version, self.training.things, text=[*self.training.text, line]
            )
            self.owned.where = None if reasons else self.owned.where
        else:
            self.owned.customers.add(customer)
            self.retrained(self.training.things, reasons)

    @rule(number=picks, stock=st.sampled_from([None, 4, 2.5]))
    def add(self, number, stock):
        thing = self.pick(number, [*NEW, *(self.training.things if self.world.numbered else ALL)])
        vector = np.random.default_rng([number, self.space.version]).normal(size=4).astype(np.float32)
        self.space.add([self.key(thing)], [vector], attributes=stock and {"stock": [stock]})
        owned = self.owned
        owned.added[thing] = vector
        owned.stock |= {thing: stock} if stock else {}
        for things in owned.removed, owned.learnt, self.training.clustered:
            things.discard(thing)
        self.present.add(thing)

    @precondition(lambda self: len(self.present) > 7)
    @rule(number=picks)
    def remove(self, number):
        thing, owned = self.pick(number, self.present - set(CORE[:6])), self.owned
        self.space.remove(self.key(thing))
        owned.removed.add(thing)
        for things in self.present, owned.learnt, self.training.clustered:
            things.discard(thing)
        for values in owned.added, owned.stock:
            values.pop(thing, None)

    @rule(number=picks, stock=st.sampled_from([1, 7, 0.25]))
    def set_stock(self, number, stock):
        thing = self.pick(number, self.present)
        self.space.set_attributes({"key": [self.key(thing)], "stock": [stock]}, key="key")
        self.owned.stock[thing] = stock

    @precondition(lambda self: self.kind == "items")
    @rule()
    def filter(self):
        self.owned.where = "cluster >= 0" if self.training.has_clusters else "key <> 'k2'"
        self.space.set_default_filter(self.owned.where)

    @rule()
    def cluster(self):
        self.space.cluster(k=2)
        self.training.clustered, self.training.has_clusters = set(self.present), True

    @rule(number=picks)
    def rollback(self, number):
        version = self.pick(number, [row["version"] for row in self.space.versions()])
        self.space.rollback(version)
        self.training, self.owned, self.present, _ = deepcopy(self.history[version])

    @precondition(lambda self: self.space.versions()[0]["version"] < self.training.number)
    @rule(force=st.booleans())
    def rollback_training(self, force):
        version = max(
            row["version"] for row in self.space.versions() if row["version"] < self.training.number
        )
        training, then, present, vectors = deepcopy(self.history[version])
        rows = present - (then.added.keys() - set(training.things) - self.owned.learnt)
        must, may = self.at_risk(rows, training.has_clusters)
        reasons = self.attempt(lambda **o: self.space.rollback(training=True, **o), force, must, may)
        if reasons is not None:
            self.training = training
            self.carry_over(rows, reasons)
            for thing in self.owned.learnt & then.added.keys():
                self.owned.learnt.remove(thing)
                self.owned.added[thing] = then.added[thing]
            self.owned.customers |= then.customers
            for thing in self.present & present - self.owned.added.keys():
                assert np.array_equal(self.space[self.key(thing)], vectors[thing])
            training.clustered = {
                thing
                for thing in training.clustered & self.present
                if np.array_equal(self.space[self.key(thing)], vectors[thing])
            }

    @precondition(lambda self: self.kind == "items")
    @rule(number=picks)
    def forget(self, number):
        self.forgotten.add(customer := self.pick(number, {"regular-1", *self.owned.customers}))
        self.space.forget(customer)

    @rule()
    def backup(self):
        self.store.backup(path := Path(self.folder.name, "backup"))
        copy = x2vec.open(path, verify=True)["s"]
        self.agrees_with(copy)
        assert copy.versions() == self.space.versions()
        assert [file for customer in self.forgotten for file in files_holding(path, customer)] == []

    @rule(keep=st.sampled_from([None, 3]))
    def compact(self, keep):
        self.store.compact(keep=keep)
        self.space.refresh()

    def agrees_with(self, space):
        owned = self.owned
        assert sorted(space.keys) == sorted(map(self.key, self.present))
        assert column(space, "stock") == {self.key(t): n for t, n in owned.stock.items() if t in self.present}
        assert set(column(space, "cluster")) == set(map(self.key, self.training.clustered))
        assert space.info()["options"].get("where") == owned.where
        for thing, vector in owned.added.items():
            assert np.array_equal(space[self.key(thing)], vector)
        if self.kind == "items":
            assert space.recommend("k0")
            for customer in {"regular-1", *owned.customers}:
                notices = " ".join(space.recommend(user=customer).notices)
                assert ("no history" in notices) == (customer in self.forgotten)

    @invariant()
    def agrees(self):
        self.agrees_with(self.space)
        assert [
            file for customer in self.forgotten for file in files_holding(self.store.path, customer)
        ] == []
        vectors = {thing: self.space[self.key(thing)] for thing in self.present}
        self.history[self.space.version] = deepcopy((self.training, self.owned, self.present, vectors))


@pytest.mark.parametrize("kind", WORLDS)
def test_commands_agree_with_the_rule_of_ownership(kind, monkeypatch):
    monkeypatch.setattr("x2vec.space.edits._DELTA_FLOOR", 3)
    runs = settings(max_examples=6 if kind == "items" else 3, stateful_step_count=20, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Commands(kind), settings=runs)
