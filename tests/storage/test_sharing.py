"""Several processes and threads on one store."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

WRITER = """
import sys, numpy as np, x2vec, x2vec.space.edits, x2vec.storage.writer
x2vec.space.edits._DELTA_FLOOR, x2vec.storage.writer.KEPT_RECENT = 3, 1  # so that parts keep vanishing
space = x2vec.open(sys.argv[1])["s"]
for number in range(10):
    space.add([f"{sys.argv[2]}{number}"], np.ones((1, 4)), attributes={"n": [number]})
"""
READER = """
import sys, time, x2vec
store, size, deadline = x2vec.open(sys.argv[1]), 0, time.monotonic() + 120
while size < 21 and time.monotonic() < deadline:
    space = store["s"]
    assert len(space) == space.version >= size
    size = len(space)
    assert len(space.similar([1, 1, 1, 1], 99, where="key <> ''")) == size
assert size == 21
"""


def test_two_writers_and_two_readers_lose_nothing(store):
    store.import_vectors("s", (["first"], np.ones((1, 4))))
    jobs = [(WRITER, "a"), (WRITER, "b"), (READER, ""), (READER, "")]
    running = [
        subprocess.Popen([sys.executable, "-c", code, store.path, name], stderr=subprocess.PIPE)
        for code, name in jobs
    ]
    assert [(process.communicate()[1], process.returncode) for process in running] == [(b"", 0)] * 4
    assert set(store["s"]) == {"first"} | {f"{name}{number}" for name in "ab" for number in range(10)}


def test_eight_threads_get_right_answers_while_another_publishes(store):
    vectors = np.random.default_rng(0).normal(size=(300, 8)).astype(np.float32)
    space = store.import_vectors("s", np.vstack([vectors, vectors]), attributes={"n": list(range(600))})
    space.build_index("ivf")

    def publish():
        for number in range(4):
            space.add([f"extra{number}"], np.full((1, 8), number + 1.0))
        space.build_index("hnsw")

    def ask(thread):
        versions, key = set(), thread
        while not (publishing.done() and space.version in versions):
            key = (key + 8) % 300
            hits = space.similar(str(key), 1, where=f"n >= {300 - key % 3}")
            assert hits[0].key == str(key + 300)
            assert space.attributes([str(key)])["n"].to_pylist() == [key]
            versions.add(hits.version)
        return versions

    with ThreadPoolExecutor(9) as pool:
        publishing = pool.submit(publish)
        seen = set().union(*pool.map(ask, range(8)))
        publishing.result()
    assert len(seen) > 1


def test_a_snapshot_outlives_its_files(store):
    space = store.import_vectors("s", np.eye(3), attributes={"n": [1, 2, 3]})
    pinned = space.snapshot()
    store.drop("s")
    assert [hit.key for hit in pinned.similar("0", where="n > 2")] == ["2"]
