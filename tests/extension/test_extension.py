"""A new kind and a new analysis take one module and one registry entry each, and reach every interface."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import x2vec
from tests.server.conftest import running, wait_for
from x2vec.registry import ANALYSES, KINDS

HERE = Path(__file__).parent
PROGRAM = [sys.executable, HERE / "program.py"]
WORDS = ["aa", "aab", "bbb", "abccc", "a"]
# The counts of the first four have the mean (1.25, 1.25, 0.75).
SPREADS = {"AA": 2.75, "AAB": 1.75, "BBB": 3.75, "ABCCC": 2.75}


@pytest.fixture
def letters(store, monkeypatch):
    monkeypatch.syspath_prepend(HERE)
    monkeypatch.setitem(KINDS, "letters", "letters:Letters")
    monkeypatch.setitem(ANALYSES, "spread", "spread:Spread")
    return store.train("letters", "s", WORDS, min_length=2)


def spreads(rows):
    return {row["key"]: row["spread"] for row in rows}


def test_in_python(store, letters):
    assert (letters.kind, letters.similar("aa", k=1)[0].key) == ("letters", "AAB")
    assert letters.embed(["cab"]).vectors.tolist() == [[1, 1, 1]]
    found = letters.analyse("spread", norm_order=1)
    assert spreads(found.to_dict()["rows"]) == SPREADS
    assert found.for_new(["cab"])["spread"].to_pylist() == [0.75]
    assert [hit.key for hit in letters.similar("aa", where="spread > 3")] == ["BBB"]

    letters.add("CC", [0, 0, 2]).add("AA", [1.25, 1.25, 0.75])
    assert spreads(store["s"].stored("spread").to_dict()["rows"]) == SPREADS | {"CC": 3.75, "AA": 0}
    retrained = store.train("letters", "s", WORDS, min_length=2, force=True)
    with pytest.raises(x2vec.NotFoundError, match="x2vec spread s"):
        retrained.stored("spread")
    assert retrained.rollback().stored("spread").added == 2
    with pytest.raises(x2vec.UsageError, match="`min_length`"):
        store.train("letters", "s", WORDS, min_length=0)


def test_on_the_command_line(store, tmp_path):
    def run(*arguments):
        command = [*PROGRAM, *arguments, "--store", store.path]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    (tmp_path / "words.txt").write_text(" ".join(WORDS))
    assert "Measure how far each key" in run("--help")
    assert "The letters to count. Default: abc." in run("train", "letters", "--help")
    run("train", "letters", "s", tmp_path / "words.txt", "--min-length", "2")
    assert "AAB" in run("similar", "s", "aa", "-k", "1")
    run("spread", "s", "--norm-order", "1")
    assert spreads(json.loads(run("spread", "s", "--stored", "--format", "json"))["rows"]) == SPREADS


@pytest.mark.parametrize("write", [False, True])
def test_over_http(store, letters, write):
    with running(store, *["--write"] * write, token="t", program=PROGRAM) as (_, _, client):
        assert client.get("/spaces/s/similar?key=aa&k=1").json()["hits"][0]["key"] == "AAB"
        assert client.post("/spaces/s/analyses/spread", json={"norm_order": 0}).status_code == 400
        client.post("/spaces/s/analyses/spread", json={"norm_order": 1}).raise_for_status()
        page = wait_for(lambda: (got := client.get("/spaces/s/analyses/spread")).is_success and got.json())
    assert (spreads(page["rows"]), page["stored"]) == (SPREADS, write)
