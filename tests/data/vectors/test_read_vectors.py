import io
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors
from gensim.test.utils import datapath

from x2vec.core.errors import DataError, UsageError
from x2vec.data.vectors.read import read_vectors
from x2vec.data.vectors.settings import ImportSettings

ROWS = [[0.5, 1.5], [2.5, -3.5]]
FLOATS = np.float32([1, 2]).tobytes()


def read(source, **options):
    found = read_vectors(source, ImportSettings(**options))
    assert (found.keys.type, found.vectors.dtype) == (pa.large_string(), np.float32)
    return found.keys.to_pylist(), found.vectors.tolist()


def saved(folder, data, name="v.txt"):
    (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return folder / name


def npy(array, save=np.save):
    save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("EN.1-10.cbow1_wind5_hs0_neg10_size300_smpl1e-05.txt", {}),
        ("crime-and-punishment.vec", {}),
        ("high_precision.kv.txt", {}),
        ("word2vec_pre_kv_c", {}),
        ("pang_lee_polarity_fasttext.vec", {"encoding": "latin-1"}),
        ("test_glove.txt", {"no_header": True}),
        ("euclidean_vectors.bin", {"binary": True}),
        ("high_precision.kv.bin", {"binary": True}),
        ("poincare_vectors.bin", {"binary": True}),
    ],
)
def test_word2vec_files_match_gensim(name, options):
    expected = KeyedVectors.load_word2vec_format(datapath(name), **options)
    found = read(datapath(name), encoding=options.get("encoding", "utf-8"))
    assert found == (expected.index_to_key, expected.vectors.tolist()) == read(expected)


@pytest.mark.parametrize(
    "name",
    ["crime-and-punishment", "cp852_fasttext", "lee_fasttext", "lee_fasttext_new", "toy-model-pretrained"],
)
def test_fasttext_models_match_gensim(name):
    path, encoding = datapath(f"{name}.bin"), "cp852" if "cp852" in name else "utf-8"
    expected = load_facebook_vectors(path, encoding)
    keys, vectors = read(path, encoding=encoding)
    assert keys == expected.index_to_key
    np.testing.assert_allclose(vectors, expected.vectors, atol=1e-6)


@pytest.mark.parametrize("size", [30, 200, 2000, 3300])
def test_a_truncated_fasttext_model(tmp_path, size):
    with pytest.raises(DataError, match="truncated"):
        read(saved(tmp_path, Path(datapath("toy-model.bin")).read_bytes()[:size], "v.bin"))


@pytest.mark.parametrize(
    ("text", "name", "keys"),
    [
        ("\ufeff2 2\r\na 0.5 1.5 \r\n\r\nb 2.5 -3.5", "v.txt", ["a", "b"]),
        ("a\t0.5\t1.5\rb  +2.5  -35e-1\r", "v.txt", ["a", "b"]),
        (". . . 0.5 1.5\n\u00a0 2.5 -3.5\n", "v.txt", [". . .", "\u00a0"]),
        ("2 2\nnew york 0.5 1.5\nroute 66 2.5 -3.5\n", "v.bin", ["new york", "route 66"]),
        ("word,x,y\nNA,0.5,1.5\n007,2.5,-3.5\n", "v.csv", ["NA", "007"]),
        ("key,x,y\na,0.5,1.5\nb,2.5,-3.5\nTotal,3,-2\n", "v.csv", ["a", "b"]),
        ("Name;V2;V1\n a ;1,5;0,5\n b ;-3,5;2,5\n", "v.csv", ["a", "b"]),
        (",a,b\n7,0.5,1.5\n9,2.5,-3.5\n", "v.csv", ["7", "9"]),
        ("sku,x,y\n7,0.5,1.5\n9,2.5,-3.5\n", "v.csv", ["7", "9"]),
        ("x,y\n0.5,1.5\n2.5,-3.5\n", "v.csv", ["0", "1"]),
        ('text,embedding\na,"[0.5, 1.5]"\nb,[ 2.5 -3.5]\n', "v.csv", ["a", "b"]),
        ('{"id": 7, "e": [0.5, 1.5]}\n{"id": "b", "e": [2.5, -3.5]}\n', "v.jsonl", ["7", "b"]),
        (
            '{"id": "2020-01-01", "e": [0.5, 1.5]}\n{"id": "b", "e": [2.5, -3.5]}',
            "v.jsonl",
            ["2020-01-01", "b"],
        ),
        (npy(np.asfortranarray(ROWS).astype(">f8")), "v.npy", ["0", "1"]),
        (npy(ROWS, np.savez_compressed), "v.npz", ["0", "1"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_as_people_save_them(tmp_path, text, name, keys):
    assert read(saved(tmp_path, text, name)) == (keys, ROWS)


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        ("", "v.txt", "no vectors"),
        ("some prose\nand more\n", "v.txt", "no known format"),
        ("a 1 2\nb 3 4\na 5 6\n", "v.txt", 'duplicate key: "a" is on vectors 1 and 3'),
        ("a 1 2\nb nan 4\n", "v.txt", '"b", has NaN'),
        ("a 1 2\nb 1e39 4\n", "v.txt", "infinite"),
        ("2 2\na 1 2\n\nb 3\n", "v.txt", "line 4: .* ragged"),
        ("2 2\na 1 2\nb 3 4 5\n", "v.txt", "line 3: .* ragged.*`numbers_in_keys`"),
        ("a 0.1 0.2\nb 0.3 0.4 0.5\n", "v.txt", "line 2: .* ragged"),
        ("2 2\na 1 2\nb x 4\n", "v.txt", 'line 3: .*"x" is not one'),
        ("3 2\na 1 2\n", "v.txt", "truncated"),
        ("1 2\na 1 2\nb 3 4\n", "v.txt", "wrong header"),
        ("a" + " 0.1234" * 9 + " 0.12", "v.txt", "truncated"),
        ("1000000000 300\na 1\n", "v.txt", "limit"),
        ("1 1000000000\na 1\n", "v.txt", "from 1 to 65,536"),
        (b"400000000 60000\na " + FLOATS, "v.bin", "truncated"),
        (b"2 2\na " + FLOATS + b"\nb " + FLOATS[:5], "v.bin", "truncated"),
        (b"1 2\na " + FLOATS + b"\nb " + FLOATS, "v.bin", "goes on"),
        (b"1 2\n\xe9 " + FLOATS, "v.bin", "`encoding`"),
        (b"\xe9 1 2\n", "v.txt", "`encoding`"),
        ("k" * 70_000 + " 1 2\n", "v.txt", "longer than the limit"),
        (npy(ROWS)[:-3], "v.npy", "truncated"),
        (npy(ROWS, np.savez)[:-30], "v.npz", "truncated"),
        (npy([1.0]), "v.npy", "matrix"),
        (npy(np.array([{}])), "v.npy", "pickle"),
        (npy(np.array([{}]), np.savez), "v.npz", "pickle"),
        (pickle.dumps({"a": [1]}), "v.bin", "pickle"),
        (pickle.dumps({"a": [1]}, 0), "v.kv", "pickle"),
        ("key,v1,v2\na,1,2\nb,oops,4\n", "v.csv", '"oops" on line 3'),
        ("key,v1,v2\na,1,2\nb,,4\n", "v.csv", "missing value"),
        ("key,v1,v2\na,1,2\n,3,4\n", "v.csv", "no key"),
        ('{"key": "a", "vector": [1, 2]}\n{"key": "b", "vector": [1]}\n', "v.jsonl", "ragged: row 2"),
        ('{"key": "a", "vector": [1, 2]}\n{"key": "b", "vector": [1', "v.jsonl", "Line 2"),
        ('{"key": "a", "u": [1, 2], "v": [1]}\n', "v.jsonl", "`vector`"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_files_are_named_errors(tmp_path, data, name, message):
    with pytest.raises(DataError, match=message):
        read(saved(tmp_path, data, name))


def test_options(tmp_path):
    path = saved(tmp_path, "3 1\na 1\na 2\nb 1 3\n")
    assert read(path, keep_first=True, numbers_in_keys=True) == (["a", "b 1"], [[1], [3]])
    assert read(saved(tmp_path, "9 1\na 1\nb 2\n"), limit=1) == (["a"], [[1]])
    assert read(saved(tmp_path, "7 1\n8 2\n"), file_format="glove") == (["7", "8"], [[1], [2]])
    assert read(saved(tmp_path, npy(ROWS), "v.npy"), keys=saved(tmp_path, "a\r\nb")) == (["a", "b"], ROWS)
    table = saved(tmp_path, "n,sku,ax,ay\n1,a,0.5,1.5\n2,b,2.5,-3.5\n", "v.dat")
    assert read(table, file_format="csv", key="SKU", vector="a?", rows="n > 1") == (["b"], ROWS[1:])
    with pytest.raises(UsageError, match="`key` does not apply"):
        read(path, key="word")


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"1 2\na " + FLOATS)))
    assert read("-") == (["a"], [[1, 2]])


def test_python_objects():
    columns = {"key": ["a", "b"], "vector": ROWS}
    frames = [pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns), pd.DataFrame(ROWS, ["a", "b"])]
    for source in [
        (["a", "b"], ROWS),
        (np.array(["a", "b"]), np.array(ROWS)),
        {"a": ROWS[0], "b": ROWS[1]},
        *frames,
    ]:
        assert read(source) == (["a", "b"], ROWS)
    for source in (ROWS, tuple(np.array(ROWS)), np.array(ROWS), (range(2), ROWS), pa.table({"vector": ROWS})):
        assert read(source) == (["0", "1"], ROWS)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ((["a"], ROWS), "1 keys for 2 vectors"),
        ((["a", None], ROWS), "neither text"),
        (("ab", ROWS), "sequence of keys"),
        (([7, "7"], ROWS), "duplicate"),
        ({"a": [1], "b": [1, 2]}, "ragged"),
        ({}, "no vectors"),
        (np.ones((2, 2), complex), "real numbers"),
        (np.full((1, 1), 1e300), "infinite"),
    ],
)
def test_bad_objects(source, message):
    with pytest.raises(DataError, match=message):
        read(source)


def test_a_pair_needs_no_heavy_library():
    code = """
import sys
from x2vec.data.vectors.read import ImportSettings, read_vectors
read_vectors((["a"], [[1.0]]), ImportSettings())
print({"numba", "gensim", "scipy"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
