import base64
import datetime
import json
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from x2vec.explorer.encoding import coded, encoded, json_list


@pytest.mark.parametrize(
    ("cells", "values", "codes", "ordered"),
    [
        (["b", None, "a", "b"], ["a", "b"], [1, -1, 0, 1], False),
        ([2.5, float("nan"), -1.0, float("inf")], [-1, 2.5], [1, -1, 0, -1], True),
        ([2**60 + 1, 7], ["7", str(2**60 + 1)], [1, 0], True),
        ([Decimal("1.50"), None], [1.5], [0, -1], True),
        ([datetime.date(2024, 2, 1)], ["2024-02-01"], [0], True),
        ([True, False], [False, True], [1, 0], False),
        ([[1], None], ["[1]"], [0, -1], False),
        ([None], [], [-1], False),
    ],
)
def test_columns_of_every_type(cells, values, codes, ordered):
    column = json.loads(encoded(coded(pa.array(cells))))
    assert (column["values"], column["ordered"]) == (values, ordered)
    assert np.frombuffer(base64.b64decode(column["codes"]), "<i4").tolist() == codes


@pytest.mark.parametrize("count", [0, 1, 5000])
def test_a_list_is_whole_across_its_parts(count):
    texts = [f'"{number}"' for number in range(count)]
    assert json.loads(encoded(json_list(pa.array(texts, pa.string())))) == texts
