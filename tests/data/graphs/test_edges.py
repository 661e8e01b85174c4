import gzip

import numpy as np
import pandas as pd
import pytest

from x2vec.core.errors import DataError
from x2vec.data.graphs.adjacency import adjacency
from x2vec.data.graphs.read import read_edges
from x2vec.data.graphs.settings import GraphSettings

PLAIN = [("1", "2", 1), ("2", "3", 1), ("3", "1", 1), ("3", "10", 1)]
WEIGHTED = [("1", "2", 0.5), ("2", "3", 2), ("3", "1", 1), ("3", "10", 1)]
NAMED = [("Ann Lee", "bob", 1), ("bob", "cy", 1), ("cy", "Ann Lee", 1)]


@pytest.fixture
def read(tmp_path):
    def call(source, name="edges.txt", **options):
        if isinstance(source, str):
            data, source = source.encode(), tmp_path / name
            source.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return read_edges(source, GraphSettings.parse(options))

    return call


def triples(edges):
    keys = edges.keys.to_pylist()
    weights = np.ones(len(edges.sources)) if edges.weights is None else edges.weights
    return [(keys[a], keys[b], w) for a, b, w in zip(edges.sources, edges.targets, weights, strict=True)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 2\n2 3\n3 1\n3 10", PLAIN),
        ("\ufeff1,2\r\n2,3\r\n\r\n3,1\r\n3,10\r\n,\r\n", PLAIN),
        ("  1   2\n  2\t3 \n  3   1\n  3  10\n", PLAIN),
        ("# Nodes: 4, edges: 4\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n#9\t9\n3\t1\n3\t10\n", PLAIN),
        ("% licence\n" * 300 + "1 2\n2 3\n3 1\n3 10\n", PLAIN),
        ("1 2\n2 3 # a bridge\n3 1\n3 10\n", PLAIN),
        ("paper cites\n1 2\n2 3\n3 1\n3 10\n", PLAIN),
        ("My own graph\n\nfrom;to\n1;2\n2;3\n3;1\n3;10\n", PLAIN),
        (",a,b\n0,1,2\n1,2,3\n2,3,1\n3,3,10\n", PLAIN),
        ("Id,Target,Source\n7,2,1\n8,3,2\n9,1,3\n6,10,3\n", PLAIN),
        ("%%MatrixMarket matrix coordinate pattern symmetric\n10 10 4\n1 2\n2 3\n3 1\n3 10\n", PLAIN),
        ("1.0,2\n2.0,3\n3.0,1\n3.0,10\n", PLAIN),
        ("1.00e+00 2.00e+00\n2.00e+00 3.00e+00\n3.00e+00 1.00e+00\n3.00e+00 1.00e+01\n", PLAIN),
        ("1.0 1.10\n1.1 1\n", [("1.0", "1.10", 1), ("1.1", "1", 1)]),
        ("1 2 0.5\n2 3 2\n3 1 1\n3 10 1\n4 5 0\n", WEIGHTED),
        ("1 2 0,5\n2 3 2,0\n3 1 1,0\n3 10 1,0\n", WEIGHTED),
        ("source;target;weight\n1;2;0,5\n2;3;2\n3;1;1\n3;10;1\n", WEIGHTED),
        ("1 2 {'weight': 0.5}\n2 3 {'a': 1, 'weight': 2, 'b': 0}\n3 1 {}\n3 10 {'a': 4}\n", WEIGHTED),
        ("Ann Lee,bob\nbob, cy\ncy,Ann Lee\n", NAMED),
        ("Ann Lee\tbob\nbob\tcy\ncy\tAnn Lee\n", NAMED),
        ('"Ann Lee" bob\nbob  cy\ncy "Ann Lee"\n', NAMED),
        ('"source","target"\n"Ann Lee","bob"\n"bob","cy"\n"cy","Ann Lee"\n', NAMED),
        ("# tags\n#a #b\n#b #c\n#c #a\n", [("#a", "#b", 1), ("#b", "#c", 1), ("#c", "#a", 1)]),
        ("007 7\n7 NA\n", [("007", "7", 1), ("7", "NA", 1)]),
    ],
)
def test_files_as_people_save_them(read, text, expected):
    assert triples(read(text)) == expected


def test_other_sources(read, tmp_path):
    frame = pd.DataFrame({"w": [0.5, 2, 1, 1], "a": [1, 2, 3, 3], "b": [2.0, 3, 1, 10]})
    frame.to_parquet(tmp_path / "edges.parquet")
    for source in frame, tmp_path / "edges.parquet":
        assert triples(read(source, weight="w")) == WEIGHTED
    assert triples(read(iter(WEIGHTED))) == WEIGHTED
    assert triples(read(np.array([[1, 2], [2, 3], [3, 1], [3, 10]]))) == PLAIN
    assert triples(read("1 2 9\n2 3 9\n3 1 8\n3 10 7\n", "edges.gz", unweighted=True)) == PLAIN
    assert triples(read("a,b,year\n1,2,2020\n2,3,1999\n", rows="year > 2000")) == PLAIN[:1]


def test_a_first_line_that_could_be_either_needs_an_option(read):
    text = "fan,star\nann,bob\nbob,cy\n"
    with pytest.raises(DataError, match="`header_row` 1 or `header=False`"):
        read(text)
    assert len(read(text, header=False).keys) == 5
    assert len(read(text, header_row=1).keys) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no edges"),
        ("# nothing\n", "no edges"),
        ("source,target\n", "no edges"),
        ("a\nb\n", "one field each"),
        ("1 2\n# c\n2 3\n4\n3 1\n", "Line 4 .* has 1 field"),
        ("1 2 3\n2 3\n3 1\n", "Line 1 .* has 3 fields"),
        ("a b c\nb a\nb c\nc a\n", "Line 1 .* has 3 fields"),
        ("1,2\n2,\n3,1\n", "blank on line 2"),
        (",2\n2,3\n3,1\n", "blank on line 1"),
        ("1 2 1\n2 3 -1\n", "line 2 .* negative"),
        ("1,2,1\n2,3,\n", "line 2 .* missing"),
        ("1 2 likes\n2 3 likes\n", "not a weight.*`unweighted`"),
    ],
)
def test_bad_input_names_its_cause(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)


def test_a_comment_that_could_be_an_edge_is_mentioned(read, caplog):
    text = "a b\n#c a\nb a\nb d\n"
    assert len(read(text).keys) == 3
    assert "Line 2" in caplog.text
    assert len(read(text, comments=False).keys) == 4


def test_repeated_edges_add_weights_or_count_once(read):
    text = "1 2 1\n2 1 2\n2 3 5\n3 3 1\n"
    graph = adjacency(read(text))
    assert (graph.keys, graph.indptr.tolist()) == (["3", "2", "1"], [0, 2, 4, 5])
    assert (graph.indices.tolist(), graph.weights.tolist()) == ([0, 1, 0, 2, 1], [1, 5, 5, 3, 3])
    assert adjacency(read(text, unweighted=True)).indices.tolist() == [0, 1, 0, 2, 1]
    assert sorted(adjacency(read(text, directed=True)).weights) == [1, 1, 2, 5]
