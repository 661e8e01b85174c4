"""What the .html file of a map holds, and what it does not."""

import json
import re

import numpy as np
import pytest

import x2vec
from x2vec.core.errors import with_keywords

EVERYTHING = ["id", "email", "diagnosis", "age", "salary"]


@pytest.fixture
def people(store, tmp_path):
    noise, path = np.random.default_rng(0), tmp_path / "patients.csv"
    rows = [
        f"p{row},u{row}@mail.example,{('asthma', 'eczema')[row % 2]},{age},{salary}"
        for row, (age, salary) in enumerate(noise.integers([20, 30_000], [70, 90_000], (40, 2)))
    ]
    path.write_text("\n".join([",".join(EVERYTHING), *rows]))
    return store.train_table("patients", path, key="id", ignore=["email", "diagnosis"])


def data_in(path):
    return json.loads(re.search(r'id="data">(.*?)</script>', path.read_text("utf-8"))[1])


def columns_in(path):
    data = data_in(path)
    assert data["columns"] == [column["name"] for column in data["values"]]
    return data["columns"]


@pytest.mark.parametrize("clustered", [False, True])
def test_by_default_a_page_holds_only_what_is_drawn(people, tmp_path, clustered):
    if clustered:
        people.cluster(k=2, compare="diagnosis")
    path = people.map("pca").plot(tmp_path / "map.html")
    for private in "mail.example", "email", "diagnosis", "asthma", "salary", "patients.csv", tmp_path.name:
        assert private not in path.read_text("utf-8")
    data = data_in(path)
    assert (data["keys"], data["color"], columns_in(path)) == (people.keys, None, [])
    assert bool(data["clusters"]) == clustered
    # Whoever adds a field has to decide that it may be passed on.
    assert set(data) == {
        *("space", "version", "kind", "dim", "metric", "method", "neighboursKept"),
        *("keys", "labels", "points", "clusters", "neighbours", "color", "columns", "values"),
    }


def test_counts_are_not_picked_for_a_colour(store, topic_lines, tmp_path):
    words = store.train_words("words", topic_lines, method="svd", dim=6)
    assert columns_in(words.map("pca").plot(tmp_path / "map.html")) == []


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        ({"color": "Diagnosis"}, ["diagnosis"]),
        ({"show": "age"}, ["age"]),
        ({"color": "age", "show": ["SALARY", "age"]}, ["age", "salary"]),
        ({"color": "cluster", "show": ["cluster"]}, []),
        ({"show": "*"}, EVERYTHING),
    ],
)
def test_columns_come_on_request(people, tmp_path, options, columns):
    people.cluster(k=2)
    assert columns_in(people.map("pca").plot(tmp_path / "map.html", **options)) == columns


def test_a_title_replaces_the_name_everywhere(people, tmp_path):
    path = people.map("pca").plot(tmp_path / "map.html", color="age", title="A study")
    assert "patients" not in path.read_text("utf-8")


def test_only_the_star_is_cut_short(cli, store, tmp_path):
    names, path = [f"c{number}" for number in range(45)], tmp_path / "map.html"
    wide = store.import_vectors("wide", np.eye(3), attributes={name: [1, 2, 3] for name in names})
    assert columns_in(wide.map("pca").plot(path, show=names)) == names
    result = cli("map", "wide", "--stored", "--plot", path, "--show", "*", "--show", "c44")
    assert columns_in(path) == ["c44", *names[:39]]
    assert "40 of the 45 columns" in result.err


def test_the_command_shows_what_it_is_asked_to(cli, people, tmp_path):
    path = tmp_path / "map.html"
    for options, columns in ([], []), (["--show", "age", "--show", "email"], ["age", "email"]):
        assert cli("map", "patients", "--method", "pca", "--plot", path, *options).status == 0
        assert columns_in(path) == columns
    assert "u7@mail.example" in data_in(path)["values"][1]["values"]


@pytest.mark.parametrize(
    ("file", "options", "words"),
    [
        ("map.html", {"show": "wage"}, 'no column "wage"'),
        ("map.png", {"show": "age"}, "--show is for an .html page"),
        ("map.html", {"labels": 3}, "--labels and --place are for a .png"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(cli, store, people, tmp_path, file, options, words):
    ((option, value),) = options.items()
    result = cli("map", "patients", "--method", "pca", "--plot", tmp_path / file, f"--{option}", value)
    assert (result.status, words in result.err, store["patients"].version) == (2, True, 1)
    with pytest.raises(x2vec.UsageError, match=with_keywords(words)):
        people.map("pca").plot(tmp_path / file, **options)
    assert not (tmp_path / file).exists()
