import json

import numpy as np
import pytest

from x2vec.core.errors import DataError
from x2vec.core.progress import recorded_notices
from x2vec.data.features.encoding import Encoding
from x2vec.data.features.matrix import fit_features
from x2vec.data.features.settings import FeatureSettings
from x2vec.data.tables.keys import row_keys
from x2vec.data.tables.read import read_table
from x2vec.data.tables.settings import TableSettings

ROWS = 400
RANDOM = np.random.default_rng(0)
COLUMNS = {
    "": np.arange(ROWS),
    "customer_id": RANDOM.integers(1000, 2000, ROWS),
    "code": [f"C{n}" for n in range(ROWS)],
    "day": [f"0{n % 9 + 1}/02/2024" for n in range(ROWS)],
    "timestamp": RANDOM.integers(1.6e9, 1.7e9, ROWS),
    "note": [f"a few words on row {n}" for n in range(ROWS)],
    "same": ["x"] * ROWS,
    "sparse": [1.5, 2.5] + [None] * (ROWS - 2),
    "height": [None, *(1e9 + RANDOM.normal(size=ROWS - 1))],
    "pixel": RANDOM.integers(0, 256, ROWS).astype(np.uint8),
    "colour": ["red"] * 300 + ["blue"] * 90 + ["?"] * 7 + ["teal", "plum", "rust"],
}


def table_of(columns, **options):
    return read_table(columns, TableSettings(**options))


def fit(source, **options):
    return fit_features(table_of(source), FeatureSettings(**options))


def test_each_column_gets_its_role():
    uses = [row["used_as"].removeprefix("left out: ") for row in fit(COLUMNS).summary]
    assert uses == [
        *("row number", "id", "id", "date", "date", "free text", "constant", "mostly empty"),
        *("number", "number", "category"),
    ]


def test_numbers_are_standardised_and_categories_are_not():
    features = fit(COLUMNS)
    levels = [f"colour={level}" for level in ("red", "blue", "(missing)", "(other)")]
    assert features.encoding.features == ["height", "pixel", *levels]
    np.testing.assert_allclose(features.matrix[:][:, :2].mean(axis=0), 0, atol=1e-5)
    np.testing.assert_allclose(features.matrix[:][:, :2].std(axis=0), 1, atol=1e-5)
    assert features.matrix[:][0, 0] == 0
    assert features.matrix[:][:, 2:].sum(axis=0).tolist() == [300, 90, 7, 3]
    unscaled = fit(COLUMNS, standardize=False).matrix[:][:, 1]
    np.testing.assert_allclose(unscaled, COLUMNS["pixel"] - COLUMNS["pixel"].mean(), atol=1e-4)


def test_any_slice_of_rows_is_that_of_the_whole():
    matrix = fit(COLUMNS).matrix
    np.testing.assert_array_equal(matrix[5:900:7], np.asarray(matrix)[5::7])


def test_a_value_that_would_overflow_is_refused():
    with pytest.raises(DataError, match=r"1e\+300 in row 2"):
        fit({"x": [1.0, 2.5]}).encoding.apply(table_of({"x": [1, 1e300]}))


def test_a_stored_encoding_repeats_on_new_rows_and_inverts():
    features = fit(COLUMNS)
    encoding = Encoding.from_json(json.loads(json.dumps(features.encoding.to_json())))
    rows = {"COLOUR": ["red", "pink"], "Pixel": [str(n) for n in COLUMNS["pixel"][:2]], "height": ["NA", ""]}
    new = encoding.apply(table_of(rows))[:]
    np.testing.assert_allclose(new[0], features.matrix[:][0], atol=1e-6)
    assert new[1, 2:].tolist() == [0, 0, 0, 1]
    back = encoding.invert(np.asarray(features.matrix)).to_pydict()
    np.testing.assert_allclose(back["height"][1:], COLUMNS["height"][1:], rtol=0, atol=1e-5)
    assert back["colour"][389:391] == ["blue", None]


def test_a_rare_spelling_joins_its_level_and_a_common_one_does_not():
    features = fit({"c": ["Male"] * 5 + ["MALE", "Aa", "Aa", "AA", "AA"]})
    assert features.encoding.features == ["c=Male", "c=AA", "c=Aa"]
    assert features.matrix[:].sum(axis=0).tolist() == [6, 2, 2]


def test_an_unseen_level_is_reported():
    encoding = fit({"c": ["a", "b"] * 5}).encoding
    with recorded_notices() as notices:
        assert not encoding.apply(table_of({"c": ["z"]}))[:].any()
    assert "did not see: z" in notices[0]


def test_choosing_columns():
    assert fit(COLUMNS, columns=["PIX*", "c*"], ignore="colour").encoding.columns == ["pixel"]
    assert fit(COLUMNS, columns="customer_id,height").encoding.columns == ["customer_id", "height"]
    with pytest.raises(DataError, match='no column "weight"'):
        fit(COLUMNS, ignore="weight")
    with pytest.raises(DataError, match=r"same \(constant\)"):
        fit({"same": [1, 1]})


def test_a_stray_word_does_not_make_categories():
    columns = {"doors": ["2", "4", "3", "2", "many"]}
    with pytest.raises(DataError, match=r'"many" in row 5.*`missing`.*`categorical`'):
        fit(columns)
    assert fit(columns, categorical="doors").matrix.shape == (5, 4)
    assert fit_features(table_of(columns, missing="many"), FeatureSettings()).matrix.shape == (5, 1)


def test_keys():
    table = table_of({"a": ["007", "7", "NA"], "b": ["x", "y", "x"], "c": ["x", " ", "z"]})
    assert row_keys(table, "A").to_pylist() == ["007", "7", "NA"]
    assert row_keys(table_of({"a": [1, 2, 3]}, rows="a <> 2"), None).to_pylist() == ["0", "2"]
    with pytest.raises(DataError, match=r'"x" in row 1 .* again in row 3'):
        row_keys(table, "b")
    with pytest.raises(DataError, match="blank in row 2"):
        row_keys(table, "c")
