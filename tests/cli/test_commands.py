import csv
import io
import json
import os
import sys
from importlib.metadata import version

import numpy as np
import pyarrow.parquet as pq
import pytest

AWKWARD = ["=cmd()", "+1+1", "@SUM(A1)", "-2+3", "[red]x[/red]", "\x1b[31mred", "line\nbreak", "-5", "猫"]


@pytest.fixture
def space(store):
    keys = ["first", *AWKWARD]
    vectors = np.random.default_rng(0).normal(size=(len(keys), 4))
    return store.import_vectors(
        "s", (keys, vectors), labels=[f"{key}!" for key in keys], attributes={"=n": list(range(10))}
    )


def test_json_is_what_python_gives(cli, space):
    assert (
        cli("similar", "s", "first", "-k", 3, "--minus", "猫", "--format", "json").json
        == space.similar("first", 3, minus="猫").to_dict()
    )
    assert (
        cli("analogy", "s", "first", "猫", "=cmd()", "--format", "json").json
        == space.analogy("first", "猫", "=cmd()").to_dict()
    )
    assert cli("find", "s", "red", "--format", "json").json == space.find("red").to_dict()
    assert cli("similarity", "s", "first", "猫", "--format", "json").json["score"] == space.similarity(
        "first", "猫"
    )
    assert cli("info", "s", "--format", "json").json == space.info()


@pytest.mark.parametrize("command", [["similar", "s", "first"], ["similar", "s", "--all"], ["sql", "FROM s"]])
def test_csv_holds_no_formula(cli, space, command):
    cells = {cell for row in csv.reader(io.StringIO(cli(*command, "--format", "csv").out)) for cell in row}
    assert {"'=cmd()", "'+1+1", "'@SUM(A1)", "'-2+3", "-5", "'-5!", "line\nbreak"} <= cells
    assert not any(cell.startswith(("=", "@", "+")) for cell in cells)


def test_the_terminal_shows_codes_as_text(cli, space):
    out = cli("similar", "s", "first").out
    assert "[red]x[/red]" in out
    assert "\\x1b[31mred" in out
    assert len(out.splitlines()) == 10
    assert "\x1b" not in out + cli("similar", "s", "\x1b[31mre").err


def test_output_files_follow_their_suffix(cli, space, tmp_path):
    for name in ("out.parquet", "out.jsonl", "out.json"):
        assert cli("similar", "s", "--all", "-k", 2, "-o", tmp_path / name)[:2] == (0, "")
    rows = pq.read_table(tmp_path / "out.parquet").to_pylist()
    assert [row["key"] for row in rows] == space.similar_many(k=2).keys.ravel().tolist()
    assert json.loads((tmp_path / "out.json").read_text()) == rows
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())) == rows


def test_a_failed_command_leaves_the_old_file(cli, space, tmp_path):
    (folder := tmp_path / "out").mkdir()
    (folder / "old.csv").write_text("kept")
    assert cli("similar", "s", "--all", "--where", "nope", "-o", folder / "old.csv").status == 2
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("old.csv", "kept")]


@pytest.mark.parametrize("name", ["out.xyz", "missing/out.csv"])
def test_a_bad_output_is_refused_before_the_work(cli, space, tmp_path, name):
    assert cli("remove", "s", "first", "-o", tmp_path / name).status == 2
    assert "first" in space.refresh()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("q.txt", "\ufefffirst \r\n\r\n猫\r\n"),
        ("q.csv", "n;Key\n1;first\n2;猫\n"),
        ("q.csv", "first\n猫\n"),
        ("q.csv", "My report\nMarch\nkey\nfirst\n猫\n"),
        ("q.txt", "Key\nfirst\n猫\n"),
        ("q.csv", "sku\nfirst\n猫\n"),
    ],
)
def test_queries_from_a_file_of_keys(cli, space, tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    rows = cli("similar", "s", "--from", tmp_path / name, "-k", 1, "--format", "json").json
    assert [(row["query"], row["key"]) for row in rows] == [
        (key, space.similar(key)[0].key) for key in ("first", "猫")
    ]


def test_queries_from_a_file_of_vectors(cli, space, tmp_path):
    space.export(tmp_path / "q.parquet")
    rows = cli("similar", "s", "--from", tmp_path / "q.parquet", "-k", 1, "--format", "json").json
    assert [row["query"] for row in rows] == [row["key"] for row in rows] == space.keys


def test_a_spaces_life(cli, store, tmp_path):
    (tmp_path / "a.vec").write_text("2 2\na 1 0\nb 0 1\n")
    (tmp_path / "b.csv").write_text("key,stock\na,0\nb,4\n")
    for line in (
        ["import", "s", tmp_path / "a.vec"],
        ["attributes", "s", tmp_path / "b.csv"],
        ["index", "s", "--kind", "hnsw"],
        ["remove", "s", "a"],
    ):
        assert cli(*line).status == 0
    assert cli("diff", "s", "--format", "json").json["removed"] == ["a"]
    assert cli("rollback", "s").status == cli("add", "s", tmp_path / "a.vec").status == 0
    assert cli("sql", "SELECT sum(stock)::INT AS n FROM s", "--format", "csv").out == "n\n4\n"
    actions = [row["action"] for row in cli("versions", "s", "--format", "json").json]
    assert actions == ["import", "attributes", "index", "remove", "rollback to 3", "add"]
    (row,) = cli("compact", "--keep", 1, "--format", "json").json
    assert row["bytes"] < row["bytes_before"]
    assert [(row["name"], row["keys"], row["index"]) for row in cli("list", "--format", "json").json] == [
        ("s", 2, "hnsw")
    ]
    assert cli("drop", "s").status == 0
    assert list((store.path / "spaces").iterdir()) == []


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("similar s frist", 1, '"frist" is not in s. Did you mean "first"'),
        ("similar ss first", 1, 'no space "ss"'),
        ("drop nothing", 1, 'no space "nothing"'),
        ("similar s", 2, "Give keys"),
        ("similar s first -k many", 2, "-k"),
        ("similar s first --bogus", 2, "--bogus"),
        ("train s text.txt", 2, "KIND is one of words, items"),
        ("train words text.txt", 2, "x2vec train words [OPTIONS] NAME FILE..."),
        ("similar s first --show nope", 2, 'no column "nope"'),
        ("simlar", 2, 'Did you mean "similar"'),
        ("index s --recall 2", 2, "--recall"),
        ("train words w missing.txt", 1, "missing.txt"),
    ],
)
def test_errors_are_one_line_with_a_status(cli, space, line, status, message):
    result = cli(*line.split())
    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
    assert result.err.startswith("Error: ")
    assert message in result.err


def test_sql_shows_every_column(cli, space):
    query = "SELECT min(key) AS a, 'x' AS a, sum(1) AS total, NULL AS nothing FROM s WHERE key = 'first'"
    assert cli("sql", query, "--format", "json").json == [
        {"a": "first", "a_1": "x", "total": 1, "nothing": None}
    ]
    assert cli("sql", query).out.split() == ["a", "a_1", "total", "nothing", "first", "x", "1"]


def test_the_version_is_the_installed_one(cli):
    assert cli("--version")[:2] == (0, f"x2vec, version {version('x2vec')}\n")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_json_is_written_of_a_file_whose_name_is_not_text(cli, tmp_path):
    (path := tmp_path / os.fsdecode(b"caf\xe9.csv")).write_text("key,x,y\na,1,2\nb,2,1\n")
    (baskets := tmp_path / "baskets.txt").write_text("a,b\n" * 9)
    options = "--per-line", "--method", "svd", "--attributes", path, "--format", "json"
    assert cli("train", "items", "s", baskets, *options).json["keys"] == 2
    assert "caf" in cli("info", "s", "--format", "json").json["settings"]["attributes"]
