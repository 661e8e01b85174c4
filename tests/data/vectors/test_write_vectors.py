import numpy as np
import pyarrow as pa
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from x2vec.core.errors import DataError, UsageError
from x2vec.data.vectors.read import read_vectors
from x2vec.data.vectors.settings import ExportSettings, ImportSettings
from x2vec.data.vectors.vector_set import VectorSet
from x2vec.data.vectors.write import write_vectors

FILES = ["v.vec", "v.bin", "glove.txt", "v.npy", "v.npz", "v.parquet", "v.csv", "v.jsonl", "v.tsv"]
AWKWARD = [
    "007",
    "7",
    "1.0",
    "NA",
    "nan",
    "=cmd()",
    '"',
    "a,b",
    " a ",
    "#",
    "[1]",
    "key",
    "e\u0301",
    "é",
    "\u00a0",
]
KEYS = st.text(st.characters(codec="utf-8"), max_size=6) | st.sampled_from(AWKWARD)


def texts(values):
    return pa.array(values, pa.large_string())


def vector_set(keys, **more):
    return VectorSet(texts(keys), np.random.default_rng(0).normal(size=(len(keys), 3)).astype("f4"), **more)


def round_trip(path, written, **options):
    write_vectors(
        path, written, ExportSettings(file_format="glove" if "glove" in path.name else None, **options)
    )
    found = read_vectors(path, ImportSettings())
    np.testing.assert_array_equal(found.vectors, written.vectors)
    return found


@pytest.mark.parametrize("name", FILES)
@examples(max_examples=60, derandomize=True, deadline=None, database=None)
@given(data=st.data(), keys=st.lists(KEYS, min_size=1, max_size=4, unique=True), dim=st.integers(1, 3))
def test_any_keys_come_back_exactly_or_are_refused(tmp_path_factory, name, data, keys, dim):
    values = st.floats(width=32, allow_nan=False, allow_infinity=False)
    written = VectorSet(texts(keys), data.draw(arrays("f4", (len(keys), dim), elements=values)))
    path = tmp_path_factory.mktemp("trip") / name
    try:
        found = round_trip(path, written)
    except DataError as error:
        if "cannot hold the key" not in str(error) or all(key.isalnum() for key in keys):
            raise
        assert name != "v.parquet"
        assert name not in ("v.csv", "v.jsonl") or "" in keys
        assert not list(path.parent.iterdir())
        return
    assert found.keys.to_pylist() == keys
    if name in ("v.vec", "v.bin"):
        loaded = KeyedVectors.load_word2vec_format(path, binary=name == "v.bin")
        assert (loaded.index_to_key, loaded.vectors.tolist()) == (keys, written.vectors.tolist())


@pytest.mark.parametrize("name", [*FILES, "v.vec.gz", "v.bin.zst", "v.npy.xz", "v.csv.bz2", "v.jsonl.gz"])
def test_many_rows_and_compression(tmp_path, name):
    keys = [str(row) for row in range(50_000 if name in FILES else 20, 0, -1)]
    assert round_trip(tmp_path / name, vector_set(keys)).keys.to_pylist() == keys


@pytest.mark.parametrize("name", ["v.parquet", "v.csv", "v.jsonl", "v.npz", "v.tsv"])
def test_labels_attributes_and_metric(tmp_path, name):
    attributes = pa.table({"count": [3, None], "price": [1.5, 2.25], "kind": texts(["x, y", "007"])})
    written = vector_set(["a", "b"], labels=texts([None, "=B"]), attributes=attributes, metric="dot")
    found = round_trip(tmp_path / name, written)
    assert found.labels.to_pylist() == [None, "=B"]
    assert found.metric == ("dot" if name in ("v.parquet", "v.npz") else None)
    if name not in ("v.npz", "v.tsv"):
        assert found.attributes.to_pydict() == attributes.to_pydict()


@pytest.mark.parametrize("labels", [None, ["A", "B"]])
@pytest.mark.parametrize("name", ["v.parquet", "v.csv", "v.jsonl"])
def test_attributes_keep_names_that_we_use(tmp_path, name, labels):
    attributes = pa.table({column: texts(["x", "y"]) for column in ("Key", "label", "vector", "dim_0")})
    found = round_trip(
        tmp_path / name, vector_set(["a", "b"], labels=labels and texts(labels), attributes=attributes)
    )
    assert (found.keys.to_pylist(), found.labels and found.labels.to_pylist()) == (["a", "b"], labels)
    assert found.attributes.to_pydict() == attributes.to_pydict()


def test_projector_metadata_has_a_header_only_over_several_columns(tmp_path):
    _, metadata = write_vectors(tmp_path / "v.tsv", vector_set(["a", "b"]), ExportSettings())
    assert metadata.read_text() == "a\nb\n"
    write_vectors(tmp_path / "v.tsv", vector_set(["a"], labels=texts(["A\tone"])), ExportSettings())
    assert metadata.read_text() == "key\tlabel\na\tA one\n"


def test_spaces_are_refused_or_replaced(tmp_path):
    path = tmp_path / "v.bin"
    assert round_trip(path, vector_set(["new york"]), replace_spaces="_").keys.to_pylist() == ["new_york"]
    before = path.read_bytes()
    with pytest.raises(DataError, match=r'"a b".*`replace_spaces`'):
        round_trip(path, vector_set(["a b"]))
    with pytest.raises(DataError, match='two keys "a_b"'):
        round_trip(path, vector_set(["a b", "a_b"]), replace_spaces="_")
    assert path.read_bytes() == before


def test_bad_destinations(tmp_path):
    with pytest.raises(UsageError, match="`file_format`"):
        round_trip(tmp_path / "v.model", vector_set(["a"]))
    with pytest.raises(DataError, match="Cannot write"):
        round_trip(tmp_path / "missing/v.txt", vector_set(["a"]))


def test_gensim_and_arrow_objects():
    written = vector_set(["new york", "b", "c"], metric="dot")
    keyed = written.to_gensim()
    assert keyed["new york"].tolist() == written.vectors[0].tolist()
    assert {key for key, _ in keyed.most_similar("b")} == {"new york", "c"}
    found = read_vectors(written.to_arrow(), ImportSettings())
    assert (found.keys, found.vectors.tolist(), found.metric) == (
        written.keys,
        written.vectors.tolist(),
        "dot",
    )
