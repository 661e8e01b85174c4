"""Write a small store of the current format, with the answers that it gives, for `test_formats.py`.

Run it once for each new format: python tests/storage/stores/make.py. Never replace an earlier format's store.
"""

import json
import tarfile
import tempfile
from pathlib import Path

import numpy as np

import x2vec
from x2vec.storage.manifest import FORMAT

ROWS = {"size": [1.0, 9.0], "weight": [2.0, 3.0], "colour": ["red", "blue"]}
IMAGES = np.arange(2 * 36).reshape(2, 6, 6).astype(np.uint8)
FACES = (np.arange(12 * 36) ** 2 % 251).reshape(12, 6, 6).astype(np.uint8)


def fill(store):
    random = np.random.default_rng(0)
    lines = [" ".join(f"t{line % 3}w{n}" for n in random.integers(6, size=6)) for line in range(150)]
    store.train_words("words", lines, dim=4, epochs=3).build_index("ivf")
    store.train_words("subwords", lines, dim=4, epochs=3, method="subword")
    store.train_documents("documents", [f"{line} #{line[:2]}" for line in lines[:30]], dim=4, epochs=3)
    sales = [
        (order, word, 1_700_000_000 + order, f"c{order % 6}")
        for order, line in enumerate(lines)
        for word in line.split()
    ]
    columns = dict(zip(("order", "sku", "when", "who"), map(list, zip(*sales, strict=True)), strict=True))
    store.train_items("items", columns, item="sku", basket="order", time="when", user="who", dim=4, epochs=3)
    later = {"order": [900] * 2, "sku": ["t0w1", "t1w1"], "when": [1_800_000_000] * 2, "who": ["c1"] * 2}
    store["items"].update(later).forget("c2").set_attributes({"sku": ["t0w1"], "stock": [3]}).remove("t2w2")
    store.train_graph("graph", [(f"n{n}", f"n{(n + 1) % 9}") for n in range(9)], dim=4)
    store.train_images("images", FACES, dim=3)
    store.train_series("series", np.sin(np.arange(80) / 3) + random.random(80), window=8, dim=3)
    table = {"size": random.random(40) * 9, "weight": random.random(40) * 5, "colour": ["red", "blue"] * 20}
    for method in ("kernel-pca", "isomap", "lle", "mds", "autoencoder", "pca"):
        rows = store.train_table(method, table, method=method, dim=2)
    rows.cluster(k=2)
    rows.map(method="pca")
    rows.outliers()
    rows.add(["3"], [[1, 2]])
    store["images"].set_attributes({"key": ["2"], "who": ["ann"]})
    mine = store.import_vectors(
        "imported", (["a", "é b", "007"], np.eye(3)), "dot", ["A", None, "Bond"], {"n": [1, 2, 3]}
    )
    mine.build_index("hnsw").remove("a").add(["new"], [[1, 2, 3]], attributes={"colour": ["red"]})


def answers(store):
    """What must not change, as plain JSON values."""
    found = {}
    for name in store:
        space = store[name]
        rows = store.sql(f'FROM "{name}" ORDER BY key').to_pylist()
        found[name] = {"rows": rows, "versions": space.versions(), "similar": space.similar(space.keys[0], 3)}
    for name in ("kernel-pca", "isomap", "lle", "mds", "autoencoder", "pca"):
        found[name]["embed"] = store[name].embed(ROWS).vectors.tolist()
    found["images"]["embed"] = store["images"].embed(IMAGES).vectors.tolist()
    found["series"]["embed"] = store["series"].embed(np.arange(9.0)).vectors.tolist()
    found["subwords"]["unseen"] = store["subwords"].similar("t1w1x", 3)
    found["documents"]["tags"] = store["documents"].recommend(text="t1w1 t1w2", k=2)
    found["items"]["cart"] = store["items"].recommend(["t0w1"], 3)
    found["items"]["customer"] = store["items"].recommend(user="c1", k=3)
    found["pca"]["outliers"] = store["pca"].score_outliers(ROWS).scores.tolist()
    found["pca"]["clusters"] = store["pca"].stored_clustering().assignments.tolist()
    found["pca"]["placed"] = store["pca"].stored_map().place([1, 1]).tolist()
    found["imported"]["first"] = store["imported"].snapshot(1).keys
    return json.loads(json.dumps(found, default=str))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        store = x2vec.open(Path(folder, "store"))
        fill(store)
        Path(folder, "answers.json").write_text(json.dumps(answers(store)))
        with tarfile.open(Path(__file__).with_name(f"format-{FORMAT}.tar.xz"), "x:xz") as archive:
            archive.add(folder, ".")
