"""Tables that are joined onto keys, and what a space of items remembers of how its exports are written."""

from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest

from x2vec.core.errors import DataError
from x2vec.core.progress import recorded_notices

SOLD = ["00012", "00340", "56000", "K-9"]
FAST = {"item": "sku", "basket": "order", "method": "svd", "dim": 2, "min_count": 1}


def sales(items=SOLD, first=0, last=12, **columns):
    """Orders of two lines. A further column is a function of the order and the line."""
    columns = {"order": lambda n, _: n + 100, "sku": lambda n, line: items[(n + line) % len(items)]} | columns
    lines = [(n, line) for n in range(first, last) for line in range(2)]
    return {name: [cell(*at) for at in lines] for name, cell in columns.items()}


def column(space, name):
    return dict(zip(space.keys, space.attributes()[name].to_pylist(), strict=True))


@pytest.fixture(params=["train", "update", "attributes"])
def join(request, store):
    def joined(products, sold=SOLD, key=None):
        if request.param == "train":
            return store.train_items("s", sales(sold), attributes=products, attributes_key=key, **FAST)
        space = store.train_items("s", sales(sold), **FAST)
        if request.param == "update":
            return space.update(sales(sold[:2], 12, 14), attributes=products, attributes_key=key)
        return space.set_attributes(products, key)

    return joined


@pytest.mark.parametrize(
    "ids",
    [
        ["'00012", "00340", "'56000", "K-9"],
        ["12", "340", "56000", "K-9"],
        ["12.0", "00340", "56000.0", "K-9"],
    ],
)
def test_respelt_ids_find_their_partners(join, ids):
    space = join({"stock": [1, 2, 3, 4], "Article": ids})
    assert column(space, "stock") == dict(zip(SOLD, [1, 2, 3, 4], strict=True))


def test_both_sides_without_a_partner_are_counted(join):
    with recorded_notices() as notices:
        join({"sku": ["00012", "new", "00340"], "stock": [1, 2, 3]})
    assert any("1 of 3 rows found no partner" in text and "2 of the 4 " in text for text in notices)


def test_ids_that_both_sides_tell_apart_stay_apart(join):
    stock = column(join({"sku": ["7", "'007", "08", "8"], "stock": [1, 2, 3, 4]}, ["007", "7", "8"]), "stock")
    assert [stock[key] for key in ("7", "007", "8")] == [1, 2, 4]


@pytest.mark.parametrize(
    ("ids", "sold", "message"),
    [
        (["7", "1"], ["007", "07", "1"], "leading zeros"),
        (["007", "07"], ["7", "1"], "leading zeros"),
        (["k 9", "00012"], SOLD, '"k 9" for "K-9"'),
        (["4.00638E+12", "00012"], SOLD, "rounded"),
        (["'56000", "56000"], SOLD, '"56000" has other values'),
        (["x", "y"], SOLD, "None of the"),
    ],
)
def test_what_cannot_be_mended_is_refused(join, ids, sold, message):
    with pytest.raises(DataError, match=message):
        join({"sku": ids, "stock": [101, 102]}, sold)


def test_two_columns_that_could_be_the_key_need_the_option(join):
    products = {"new": SOLD, "old": SOLD[::-1], "stock": [1, 2, 3, 4]}
    with pytest.raises(DataError, match="several columns"):
        join(products)
    assert column(join(products, key="old"), "stock")["K-9"] == 1


def test_a_product_s_first_row_holds_for_its_variants(join):
    products = {
        "handle": ["pan"] * 3 + ["pot"] * 3,
        "state": ["live", "", "", "draft", "", ""],
        "code": [*SOLD[:2], "", *SOLD[2:], ""],
        "barcode": ["b1", "", "", "", "b2", ""],
    }
    space = join(products)
    assert [column(space, "state")[key] for key in SOLD] == ["live", "live", "draft", "draft"]
    assert [column(space, "barcode")[key] for key in SOLD] == ["b1", None, None, "b2"]


def test_one_product_with_variants_among_many_without(store):
    items = [f"p{n}" for n in range(12)]
    products = {"family": ["f0", "f0", *(f"f{n}" for n in range(10))], "sku": items}
    products["title"] = ["Kettle", None, None, *(f"Thing {n}" for n in range(9))]
    space = store.train_items("s", sales(items), attributes=products, label="title", **FAST)
    assert [column(space, "label")[key] for key in items[:4]] == ["Kettle"] * 3 + ["Thing 0"]


def test_an_unsold_product_is_spelt_as_it_will_be_sold(store):
    products = {"code": ["12", "340", "77", "'88000"], "stock": [1, 2, 3, 4]}
    space = store.train_items("s", sales(), attributes=products, attributes_key="code", **FAST)
    everything = {*SOLD, "00077", "88000"}
    assert set(space) == everything
    space.update(sales(["77", "'56000"], 12, 14))
    assert (set(space), column(space, "count")["00077"]) == (everything, 2)
    space = store.train_items("s", sales([*SOLD, "00077"], 0, 20), **FAST)
    assert (set(space), column(space, "stock")["00077"]) == (everything, 3)
    assert column(space.set_attributes({"code": ["77"], "stock": [9]}).rollback(), "stock")["00077"] == 3


def test_words_and_row_numbers_are_not_guessed(store):
    words = store.import_vectors("w", (["7", "apple", "pear", "plum"], np.eye(4)))
    words.set_attributes({"key": ["007", "Apple", "pear"], "n": [1, 2, 3]})
    assert column(words, "n") == {"7": None, "apple": None, "pear": 3, "plum": None}
    with pytest.raises(DataError, match='no column "key"'):
        store.import_vectors("r", np.eye(4)).set_attributes({"stock": [1, 2], "price": [0.5, 0.7]})


def test_a_small_update_is_read_as_the_training_was(store):
    more = {
        "state": lambda n, line: None if line else ("void" if n % 10 == 0 else "paid"),
        "who": lambda n, _: 0 if n % 2 else n,
    }
    space = store.train_items("s", sales(last=20, **more), user="who", rows="state = 'paid'", **FAST)
    for order in 21, 23:
        space.update(sales(first=order, last=order + 1, **more))
    assert sum(column(space, "count").values()) == 2 * (18 + 2)
    assert "no history" in space.recommend(user=0).notices[0]


def test_a_real_customer_0_outlasts_a_day_of_their_own(store):
    space = store.train_items("s", sales(who=lambda n, _: n), user="who", **FAST)
    space.update(sales(first=12, last=40, who=lambda n, _: int(n == 12)))
    assert "placeholder_ids" not in space.info()["report"]


def test_first_and_last_seen_keep_the_zone(store):
    def day(text, first):
        return sales(first=first, last=first + 4, at=lambda *_: text)

    def seen(name):
        return column(space, name)["K-9"].isoformat()

    space = store.train_items("s", day("2024-01-01 00:30+01:00", 0), time="at", **FAST)
    assert seen("first_seen") == "2024-01-01T00:30:00+01:00"
    space.update(day("2024-07-01 00:30+02:00", 4)).add("own", np.ones(2))
    assert (seen("first_seen"), seen("last_seen")) == (
        "2024-01-01T00:30:00+01:00",
        "2024-07-01T00:30:00+02:00",
    )
    space.update(day("2024-08-01 00:30", 8))
    assert seen("last_seen") == "2024-08-01T00:30:00+02:00"
    assert len(space.to_arrow(where="first_seen >= '2024-01-01'")) == 4
    assert column(space.rollback(), "last_seen")["K-9"].isoformat() == "2024-07-01T00:30:00+02:00"

    table = pa.table(sales(last=24, at=lambda *_: datetime(2024, 9, 1, 20)))
    table = table.set_column(2, "at", table["at"].cast(pa.timestamp("us", "Asia/Tokyo")))
    space = store.train_items("s", table, time="at", **FAST)
    assert seen("last_seen") == "2024-09-02T05:00:00+09:00"


@pytest.mark.parametrize(
    ("columns", "min_count", "message"),
    [
        ({"sku": lambda n, line: SOLD[line] if n < 5 else None}, 1, "790 without an item"),
        ({"sku": lambda n, line: SOLD[line] if n < 5 else f"{n}/{line}"}, 5, "790 of an item below"),
        ({"order": lambda n, line: f"{n}/{line}" if n else "pair"}, 1, "Only 2 of 800 events"),
    ],
)
def test_a_training_that_loses_nearly_all_is_refused(store, columns, min_count, message):
    table, options = sales(last=400, **columns), FAST | {"min_count": min_count}
    with pytest.raises(DataError, match=message):
        store.train_items("s", table, **options)
    with pytest.raises(DataError, match=message):
        store.tune("items", "s", table, trials=1, **options)
    assert "s" not in store


def test_an_update_that_loses_nearly_all_is_refused(store):
    space = store.train_items("s", sales(), **FAST)
    with pytest.raises(DataError, match="98 without a basket"):
        space.update(sales(last=50, order=lambda n, _: "(not set)" if n else 500))


def test_a_teams_first_member_is_no_template_and_a_thousand_is_not_one(store):
    space = store.import_vectors("s", (list(map(str, range(1, 10))), np.eye(9)))
    space.set_attributes({"key": space.keys, "team": list("xxxyyyzzz"), "bonus": [5, None, None] * 3})
    assert space.count("bonus IS NULL") == 6
    assert space.set_attributes({"key": ["1,000", "2"], "n": [7, 8]}).count("n = 7") == 0


def test_a_bipartite_graph_joins_on_its_own_ids(store):
    space = store.train_graph("s", {"user": [1, 1, 2], "item": [1, 2, 2]}, dim=2)
    assert column(space.set_attributes({"item": [1, 2], "n": [7, 8]}, key="item"), "n")["item:2"] == 8
