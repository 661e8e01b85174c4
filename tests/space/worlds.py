"""For each kind of space, a small input made of numbered things, in any order. Things 0 to 7 are in all."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

CORE, ALL = list(range(8)), list(range(14))
SALES = {"item": "sku", "basket": "order", "time": "when", "user": "who"}
CATALOGUE = {"sku": ["k0", "k1"], "stock": [5, 6]}


class World(NamedTuple):
    train: Callable  # (store, things, **options) -> Space, named "s"
    numbered: bool = False  # keys are places in the input; otherwise thing 3 is "k3"
    aligned: bool = False  # a retrain keeps the coordinates

    def key(self, thing, things):
        return str(things.index(thing)) if self.numbered else f"k{thing}"


def numbers(things, width):
    return np.array([np.random.default_rng(thing).normal(size=width) for thing in things])


def lines(things):
    return [
        f"k{thing} k{(thing + step) % 8} k{(thing + step + 1) % 8}" for thing in things for step in (1, 3)
    ]


def sales(baskets, first=0, who=None):
    return [
        {"order": order, "sku": sku, "when": 1_700_000_000 + 60 * order, "who": who or f"regular-{order % 3}"}
        for order, basket in enumerate(baskets, first)
        for sku in basket.split()
    ]


def words(store, things, more=(), **options):
    return store.train_words(
        "s", [*lines(things), *more], **{"method": "svd", "dim": 4, "min_count": 1} | options
    )


def items(store, things, more=(), **options):
    options = SALES | {"method": "svd", "dim": 4, "min_count": 1} | options
    return store.train_items("s", [*sales(lines(things)), *more], **options)


def graph(store, things, **options):
    edges = [(f"k{thing}", f"k{(thing + step) % 8}") for thing in things for step in (1, 3)]
    return store.train_graph("s", edges, **{"dim": 4} | options)


def texts(things):
    return [f"w{thing} w{thing % 3} w{thing % 5} common" for thing in things]


def documents(store, things, **options):
    table = {"id": [f"k{thing}" for thing in things], "text": texts(things)}
    return store.train_documents(
        "s", table, key="id", text_column="text", method="tfidf", **{"dim": 4} | options
    )


def numbered_documents(store, things, **options):
    return store.train_documents("s", texts(things), method="tfidf", **{"dim": 4} | options)


def table(store, things, **options):
    columns = {"id": [f"k{thing}" for thing in things]} | dict(
        zip("abcde", numbers(things, 5).T, strict=True)
    )
    return store.train_table("s", columns, key="id", **{"dim": 4} | options)


def numbered_table(store, things, **options):
    return store.train_table(
        "s", dict(zip("abcde", numbers(things, 5).T, strict=True)), **{"dim": 4} | options
    )


def images(store, things, **options):
    return store.train_images("s", numbers(things, 16).reshape(-1, 4, 4), **{"dim": 4} | options)


class _Series(World):
    def key(self, thing, things):
        return str(6 * things.index(thing))


def series(store, things, **options):
    return store.train_series("s", numbers(things, 6).ravel(), window=6, stride=6, **{"dim": 4} | options)


def imported(store, things, dim=4, **options):
    return store.import_vectors("s", ([f"k{thing}" for thing in things], numbers(things, dim)), **options)


WORLDS = {
    "words": World(words, aligned=True),
    "items": World(items, aligned=True),
    "graph": World(graph, aligned=True),
    "documents": World(documents, aligned=True),
    "numbered documents": World(numbered_documents, numbered=True),
    "table": World(table),
    "numbered table": World(numbered_table, numbered=True),
    "images": World(images, numbered=True),
    "series": _Series(series, numbered=True),
    "imported": World(imported, aligned=True),
}


def column(space, name):
    """The values that are not null, by key."""
    found = space.attributes().to_pydict()
    return {k: v for k, v in zip(found["key"], found.get(name, ()), strict=False) if v is not None}


def files_holding(folder, text):
    return [path.name for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]
