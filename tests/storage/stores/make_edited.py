"""Write format-1-edited.tar.xz: a store of each kind with every sort of edit, for the migration's tests.

It must be run with x2vec 0.1.0, from the repository's root: python -m tests.storage.stores.make_edited
"""

import tarfile
import tempfile
from pathlib import Path

import x2vec
from tests.space.worlds import ALL, CATALOGUE, WORLDS, items, numbered_table, sales

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for kind, world in WORLDS.items():
            store = x2vec.open(Path(folder, kind))
            space = world.train(store, ALL).set_attributes(
                {"key": [world.key(3, ALL)], "stock": [5]}, key="key"
            )
            space.add(["new"], [[1, 2, 3, 4]], ["New"]).remove(world.key(9, ALL))
            if kind in ("words", "items"):
                space.update(["k0 k0 k1"] if kind == "words" else sales(["k0 late"], 100, "ann@example.org"))
            space.remove(world.key(10, ALL))
        store = x2vec.open(Path(folder, "catalogue"))
        items(store, ALL, attributes=CATALOGUE).set_attributes({"sku": ["k0"], "stock": [0]})
        store = x2vec.open(Path(folder, "equal rows"))
        numbered_table(store, [*ALL[:10], 0]).set_attributes({"key": ["3"], "stock": [5]})
        with tarfile.open(Path(__file__).with_name("format-1-edited.tar.xz"), "x:xz") as archive:
            archive.add(folder, ".")
