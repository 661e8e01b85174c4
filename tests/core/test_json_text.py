import json
from collections import namedtuple
from decimal import Decimal

import numpy as np
import pytest

from x2vec.core.json_text import encoded


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ([np.nan, np.float32("inf")], [None, None]),
        (np.arange(6).reshape(2, 3).T, [[0, 3], [1, 4], [2, 5]]),
        (namedtuple("Pair", "a b")(1, 2), [1, 2]),
        (Decimal(2**100), 2**100),
        ({"seed": -(2**70), 1: True}, {"seed": -(2**70), "1": True}),
        ({"caf\udce9": ("caf\udce9",)}, {"caf\\udce9": ["caf\\udce9"]}),
    ],
)
def test_what_json_lacks(value, expected):
    assert json.loads(encoded(value)) == expected
