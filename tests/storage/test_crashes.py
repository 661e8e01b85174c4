"""Whatever happens to a writer, the store holds the old version or the new one, whole."""

import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

import x2vec

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs fork, SIGKILL and a file-size limit")

# Forks one writer for each line of its input, so that only the first pays for importing.
WRITER = """
import itertools, os, resource, signal, sys
import numpy as np, x2vec, x2vec.space.exchange, x2vec.space.edits, x2vec.space.upkeep, x2vec.api.store

def die_at(step):
    calls = itertools.count()
    def guarded(function):
        def call(*arguments, **options):
            if next(calls) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*arguments, **options)
        return call
    for name in ("fsync", "replace", "rename", "unlink", "chmod", "rmdir"):
        setattr(os, name, guarded(getattr(os, name)))

for line in sys.stdin:
    path, action, fault, number = line.rstrip().split("|")
    if os.fork() == 0:
        if fault == "kill":
            die_at(int(number))
        else:
            resource.setrlimit(resource.RLIMIT_FSIZE, (int(number),) * 2)
        store = x2vec.open(path)
        try:
            if action == "import":
                store.import_vectors("s", np.full((400, 64), 9.0))
            elif action == "add":
                store["s"].add(["new"], np.full((1, 64), 9.0))
            else:
                store.drop("s")
        except x2vec.StoreError:
            os._exit(3)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""
OLD = [3.0] * 5
NEW = {"import": [9.0] * 400, "add": [*OLD, 9.0], "drop": None}


@pytest.fixture(scope="module")
def attempt(tmp_path_factory):
    original = x2vec.open(tmp_path_factory.mktemp("original"))
    for value in (1.0, 2.0, 3.0):  # enough trainings that the next one retires the first
        original.import_vectors("s", np.full((5, 64), value))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-W", "ignore", "-c", WRITER], text=True, **pipes) as writer:

        def call(action, fault, number):
            path = shutil.copytree(original.path, tmp_path_factory.mktemp("copy") / "store")
            print(path, action, fault, number, sep="|", file=writer.stdin, flush=True)
            status, store = int(writer.stdout.readline()), x2vec.open(path)
            values = store["s"].vectors[:, 0].tolist() if "s" in store else None
            assert values in (OLD, NEW[action])
            assert values is None or store.sql("SELECT count(*) AS n FROM s")["n"][0].as_py() == len(values)
            assert {row["status"] for row in store.check()} <= {"ok"}
            assert leftovers(store) == set()
            return status, values == OLD

        yield call


def leftovers(store):
    manifests = list(store.path.glob("spaces/*/versions/[0-9]*.json"))
    named = "".join(path.read_text() for path in manifests)
    files = {path for path in store.path.glob("spaces/**/*") if path.is_file()}
    return {path for path in files - set(manifests) if f'"{path.name}"' not in named}


@pytest.mark.parametrize("action", NEW)
def test_sigkill_at_each_step(attempt, action):
    outcomes = []
    while not outcomes or outcomes[-1][0] != 0:
        outcomes.append(attempt(action, "kill", len(outcomes)))
    assert {status for status, _ in outcomes[:-1]} == {-signal.SIGKILL}
    assert {still_old for _, still_old in outcomes[:-1]} == {True, False}
    assert not outcomes[-1][1]


@pytest.mark.parametrize("action", ["import", "add"])
def test_a_full_disk(attempt, action):
    outcomes = {attempt(action, "limit", size) for size in (0, 1000, 13_000, 40_000, 110_000, 10**8)}
    assert outcomes == {(3, True), (0, False)}
