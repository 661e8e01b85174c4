"""The manual's Python runs. What a page leaves to its reader, such as `frame`, is made up here."""

import io
import lzma
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import x2vec

ROOT = Path(__file__).parents[1]
PENGUINS = ROOT / "corpora/penguins.csv"


def random(*shape):
    return np.random.default_rng(0).random(shape)


def lines():
    words = np.array(
        ["man", "woman", "king", "queen", "moon", "landing", "sourdough", "new", "post", "another"]
    )
    return [" ".join(row) for row in words[(random(200, 8) * len(words)).astype(int)]]


def customers(store):
    """The start of the sample, since the commands of another page train on all of it."""
    sample = Path("corpora/retail_customers.csv.xz")
    sample.parent.mkdir()
    sample.write_bytes(
        lzma.compress(b"\n".join(lzma.decompress((ROOT / sample).read_bytes()).splitlines()[:100]))
    )
    return {}


def words(store):
    Path("wiki.txt").write_text("\n".join(lines()))
    return {}


def posts(store):
    frame = pd.DataFrame({"id": range(200), "body": [f"{line} #{line[0]}tag" for line in lines()]})
    return {"frame": frame, "my_reader": lines()}


def sales(store):
    items = np.array(["22423", "85123A", "POST", *"abcdefg"])[(random(900) * 10).astype(int)]
    orders = np.arange(900) // 3
    times = pd.to_datetime(orders, unit="h")
    return {"frame": pd.DataFrame({"StockCode": items, "InvoiceNo": orders, "InvoiceDate": times})}


def table(store):
    frame = pd.read_csv(PENGUINS).reset_index(names="id").assign(target=1, site="north")
    return {"frame": frame, "new_frame": frame[:5]}


def penguins(store):
    names = table(store)
    space = store.train_table("penguins", names["frame"], dim=4)
    sys.stdin = io.TextIOWrapper(io.BytesIO(names["new_frame"].to_csv().encode()))
    return names | {"space": space, "sensors": space, "penguins": space, "matrix": space.vectors[:3]}


def clustered(store):
    names = penguins(store)
    names["space"].cluster(k=3)
    return names


def images(store):
    Image.fromarray((random(24, 24) * 255).astype(np.uint8)).save("photo.jpg")
    return {"array": random(12, 12, 3), "names": list("abc") * 4, "new_images": random(2, 12, 3)}


def series(store):
    times = pd.date_range("2024-01-01", periods=100, freq="h")
    frame = pd.DataFrame({"when": times, "site": "north", "load": random(100)})
    return {"frame": frame, "next_week": frame}


PAGES = {
    "README.md": customers,
    "docs/clustering.md": penguins,
    "docs/documents.md": posts,
    "docs/exchange.md": lambda store: {"keys": list("abc"), "matrix": random(3, 4)},
    "docs/images.md": images,
    "docs/maps.md": clustered,
    "docs/outliers-and-prediction.md": penguins,
    "docs/python.md": table,
    "docs/reading-text.md": posts,
    "docs/recommendations.md": sales,
    "docs/search.md": penguins,
    "docs/series.md": series,
    "docs/tables.md": table,
    "docs/words.md": words,
}


@pytest.mark.parametrize("page", PAGES)
def test_python_blocks_run(page, store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("X2VEC_STORE", str(store.path))
    monkeypatch.setattr(sys, "stdin", sys.stdin)
    names = {"x2vec": x2vec, "sys": sys, "store": store} | PAGES[page](store)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    for block in blocks:
        exec(compile(block, page, "exec"), names)
