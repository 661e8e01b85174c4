import numpy as np
import pandas as pd
import pytest

from x2vec import DataError
from x2vec.core.progress import recorded_notices
from x2vec.data.features.pairs import read_dissimilarities, read_new_rows, read_weights
from x2vec.data.tables.read import read_table
from x2vec.data.tables.settings import TableSettings

MATRIX = [[0, 3, 4], [3, 0, 5], [4, 5, 0]]


@pytest.fixture
def table(tmp_path):
    def read(text):
        header = not text.startswith("!")
        (tmp_path / "d.csv").write_text(text.lstrip("!").replace("/", "\n") + "\n")
        return read_table(tmp_path / "d.csv", TableSettings(header=header))

    return read


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (",a,b,c/a,0,3,4/b,3,0,5/c,4,5,0", "abc"),
        ("city,c,a,b/a,4,0,3/b,5,3,0/c,0,4,5", "abc"),
        ("c,a,b,city/4,0,3,a/5,3,0,b/0,4,5,c", "abc"),
        ("a,b,c/0,3,4/3,0,5/4,5,0", "abc"),
        ("!0,3,4/3,0,5/4,5,0", "012"),
        (",a,b,c/a,0,,/b,3,0,/c,4,5,0", "abc"),
        (",a,b,c/a,,3,4/b,,,5/c,,,", "abc"),
        (",a,b,c/a,0,0,0/b,3,0,0/c,4,5,0", "abc"),
        (",a,b,c/a,-,3,4/b,3,-,5/c,4,5,-", "abc"),
        (",0,1,2/0,0,3,4/1,3,0,5/2,4,5,0", "012"),
        ("!,7,2,9/7,0,3,4/2,3,0,5/9,4,5,0", "729"),
        ("id,7,2,9/7,0,3,4/2,3,0,5/9,4,5,0", "729"),
        ('"",X1,X2,X3/1,0,3,4/2,3,0,5/3,4,5,0', "123"),
    ],
)
def test_matrices_as_people_save_them(table, text, keys):
    found = read_dissimilarities(table(text), None)
    assert found.keys.to_pylist() == list(keys)
    np.testing.assert_array_equal(np.nan_to_num(found.values), MATRIX)


def test_a_data_frame_is_keyed_by_its_index_and_keeps_other_columns():
    frame = pd.DataFrame(MATRIX, list("abc"), list("abc")).assign(country=list("xyz"))
    found = read_dissimilarities(read_table(frame, TableSettings()), None)
    assert (found.keys.to_pylist(), found.values.tolist(), found.others) == (list("abc"), MATRIX, ["country"])


def test_gaps_stay_and_two_different_values_are_averaged(table):
    with recorded_notices() as notices:
        values = read_dissimilarities(table(",a,b,c/a,0,2,/b,4,0,5/c,NA,5,0"), None).values
    np.testing.assert_array_equal(values[0], [0, 3, np.nan])
    assert "not symmetric" in notices[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b/a,1,0.2/b,0.2,1", "If these are similarities"),
        (",a,b/a,0,-2/b,-2,0", "has -2 on line 2"),
        (",a,b/a,0,far/b,2,0", "far"),
        (",b,x,a/a,0,3,4/b,3,0,5/c,4,5,0", "has none for c"),
        ("x,y/1,2/3,4/5,7", "a column for each of 3 keys"),
    ],
)
def test_what_is_no_such_matrix_is_refused(table, text, message):
    with pytest.raises(DataError, match=message):
        read_dissimilarities(table(text), None)


def test_weights_and_new_rows_are_matched_by_key(table):
    weights = table(",a,b,c/a,9,1,2/b,1,9,/c,2,,9")
    assert read_weights(weights, ["c", "b", "a"]).tolist() == [[0, 0, 2], [0, 0, 1], [2, 1, 0]]
    with pytest.raises(DataError, match="no weights for d"):
        read_weights(weights, ["a", "d"])
    new = read_new_rows(table("name,b,a/z,1,2"), ["a", "b"], None)
    assert (new.keys.to_pylist(), new.values.tolist()) == (["z"], [[2, 1]])
