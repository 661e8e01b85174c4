import os
import random
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from typing import NamedTuple

import httpx2
import numpy as np
import pytest

import x2vec

HOSTILE = "</script><img src=x onerror=\"document.title='run'\">"


class Server(NamedTuple):
    process: subprocess.Popen
    url: str
    client: httpx2.Client


@contextmanager
def running(store, *options, token=None, program=(sys.executable, "-m", "x2vec")):
    """`x2vec serve` in a process of its own, on a free port of loopback. Its client sends the token."""
    command = [*program, "serve", "--port", "0", "--store", store.path, *options]
    environment = os.environ | {"X2VEC_TOKEN": token or ""}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            line = process.stderr.readline()
            url = re.search(r"http://127\.0\.0\.1:\d+", line)
            assert url, line
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            with httpx2.Client(base_url=url[0], headers=headers, trust_env=False, timeout=60) as client:
                yield Server(process, url[0], client)
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def serving():
    return running


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


@pytest.fixture(scope="session")
def eventually():
    return wait_for


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


@pytest.fixture(scope="session")
def stocked(tmp_path_factory):
    """A store that tests only read.

    `words` has three groups of 400 keys and a planted analogy; in `shop`, each basket keeps to one aisle.
    """
    folder = tmp_path_factory.mktemp("served")
    store, noise, draw = x2vec.open(folder / "store"), np.random.default_rng(0), random.Random(0)
    groups = np.arange(1200) % 3
    vectors = 4 * np.eye(16)[groups] + noise.normal(size=(1200, 16)) * 0.5
    planted = {"man": [10], "king": [10, 12], "woman": [11], "queen": [11, 12]}
    for row, axes in enumerate(planted.values()):
        vectors[row] = np.eye(16)[axes].sum(axis=0)
    keys = [*planted, HOSTILE, "a/b c&d=é", *(f"w{row}" for row in range(6, 1200))]
    columns = {"team": [("red", "green", "blue")[group] for group in groups], "rank": list(range(1200))}
    store.import_vectors("words", (keys, vectors), attributes=columns)

    aisles = ("tea", "paint", "seeds")
    sales = [
        {
            "basket": basket,
            "item": f"{aisle}{item}",
            "name": f"{aisle.title()} no. {item}",
            "who": f"cust{basket % 30}x",
        }
        for basket in range(300)
        for aisle in [aisles[basket % 3]]
        for item in draw.sample(range(12), 3)
    ]
    catalogue = folder / "catalogue.csv"
    catalogue.write_text("item,stock\n" + "".join(f"{aisle}{n},{n}\n" for aisle in aisles for n in range(12)))
    options = {"item": "item", "basket": "basket", "label": "name", "user": "who"}
    options |= {"attributes": os.path.relpath(catalogue), "rows": "who <> 'cust77x'"}
    store.train_items("shop", sales, dim=8, **options)
    posts = [
        " ".join([*(f"{aisle}{draw.randrange(12)}" for _ in range(8)), f"#{aisle}"]) for aisle in aisles * 60
    ]
    store.train_documents("tagged", posts, dim=8)
    store.train_table(
        "rows", {"x": noise.normal(size=40), "y": noise.normal(size=40), "kind": ["a", "b"] * 20}
    )
    return store


@pytest.fixture(scope="session")
def server(stocked):
    """Read-only, with the token `open-sesame`, and one other origin allowed."""
    allowed = "--allow-origin", "https://shop.example", "--allow-host", "vectors.example"
    with running(stocked, *allowed, token="open-sesame") as started:
        yield started


@pytest.fixture
def client(server):
    return server.client
