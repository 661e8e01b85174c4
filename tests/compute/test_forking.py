"""A forked child can query and change a store, whatever its parent has done or is doing."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import x2vec

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

# Each parent is a process of its own, as pytest's has threads and libraries from other tests.
PARENT = """
import multiprocessing, os, signal, sys, threading
import numpy as np, x2vec

store = x2vec.open("store")
vectors = np.random.default_rng(0).normal(size=(30_000, 16)).astype(np.float32)
space = store.import_vectors("s", vectors[:300])
space.add(["parent"], vectors[:1])
space.similar("0", where="key <> '1'")

def start(work):
    if not (child := os.fork()):
        signal.alarm(100)
        work()
        sys.exit()  # unlike multiprocessing's exit, this runs destructors
    return child

def finish(child):
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status == 0, status

def query():
    assert space.similar("0", k=1, where="key NOT IN ('2', 'child')")[0].key == "parent"

def add():
    query()
    assert "child" in space.add(["child"], vectors[5:6])

def beside(work, owner, name):
    '''Start `work` on a thread, which stops in `owner.name` until a fork begins.'''
    original, stopped, forking = getattr(owner, name), threading.Event(), threading.Event()
    def stop(*arguments, **options):
        setattr(owner, name, original)
        stopped.set()
        forking.wait()
        return original(*arguments, **options)
    setattr(owner, name, stop)
    os.register_at_fork(before=forking.set)
    thread = threading.Thread(target=work)
    thread.start()
    stopped.wait()
    return thread
"""

CASES = {
    "queries, and exits": "finish(start(query))",
    "adds": """
        finish(start(add))
        assert "child" in space.refresh()
        query()
    """,
    "refreshes": """
        store["s"].remove("7")
        def refresh():
            assert "7" in space and "7" not in space.refresh()
        finish(start(refresh))
    """,
    "clusters": """
        space.cluster(k=2)
        finish(start(lambda: space.cluster(k=3)))
        assert store.sql("SELECT count(DISTINCT cluster) AS k FROM s")["k"].to_pylist() == [3]
    """,
    "builds an index after its parent": """
        store.import_vectors("before", vectors)
        finish(start(lambda: store.import_vectors("large", vectors)))
        assert store["large"].similar("9") == store.import_vectors("after", vectors).similar("9")
    """,
    "forks again": "finish(start(lambda: (space.remove('9'), finish(start(add)))))",
    "is one of a pool": """
        def work(number):
            space.add([f"key{number}"], vectors[number : number + 1])
        with multiprocessing.get_context("fork").Pool(3) as pool:
            pool.map_async(work, range(9)).get(100)
        assert len(space.refresh()) == 310
    """,
    "waits for its parent's writer lock": """
        from x2vec.storage.folder import SpaceFolder, StoreFolder
        from x2vec.storage.writer import writing
        def wait_and_add():
            add()
            os._exit(0)  # rather than leave the parent's block
        with writing(SpaceFolder(StoreFolder(store.path), "s")):
            child = start(wait_and_add)
            assert "child" not in store["s"]
        finish(child)
        assert "child" in space.refresh()
    """,
    "is forked while a thread writes a part": """
        from x2vec.storage import filling
        thread = beside(lambda: space.remove("7"), filling, "_Batches")
        child = start(add)
        thread.join()
        finish(child)
        assert "child" in space.refresh() and "7" not in space
    """,
    "is forked while a thread computes a filter": """
        from x2vec.storage import version
        space.remove("7")
        thread = beside(query, version, "build_view")
        finish(start(query))
    """,
    "is forked while a thread compiles": """
        from numba.core import compiler
        from x2vec.compute.jit import kernel
        thread = beside(lambda: kernel(lambda x: x + 1)(1), compiler, "compile_extra")
        def compile_another():
            assert kernel(lambda x: x + 2)(1) == 3
        finish(start(compile_another))
    """,
    "reads the archive that its parent has open": """
        import zipfile
        from pathlib import Path
        from x2vec.data.sources import open_bytes
        content = os.urandom(100_000)
        with zipfile.ZipFile("two.zip", "w") as archive:
            archive.writestr("a", content)
            archive.writestr("b", content[::-1])
        def read_other():
            with open_bytes(Path("two.zip/b")) as stream:
                assert stream.read() == content[::-1]
            os._exit(0)
        with open_bytes(Path("two.zip/a")) as stream:
            opening = stream.read(10)
            finish(start(read_other))
            assert opening + stream.read() == content
    """,
}


@pytest.mark.parametrize("case", CASES)
def test_a_child_that(case, tmp_path):
    script = PARENT + textwrap.dedent(CASES[case])
    environment = os.environ | {"PYTHONPATH": str(Path(x2vec.__file__).parents[1])}
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", script]  # of a fork with threads
    parent = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (parent.returncode, parent.stderr) == (0, "")
