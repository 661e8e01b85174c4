import numpy as np
import pytest

from x2vec.core.errors import DataError, UsageError
from x2vec.data.events.grouping import by_customer
from x2vec.data.events.merge import merge
from x2vec.data.events.read import case_variants, read_events
from x2vec.data.events.settings import EventSettings

SALES = """order,sku,name,qty,when,who
B,007,Mug,1,2024-01-02 10:00,
B,7,Cup,1,,17.0
A,7,Cup,2,2024-01-01 09:00,18.0
B,007,mug?,1,2024-01-02 10:00,
A,007,Mug,1,2024-01-01 09:00,18.0
A,NA,,1,2024-01-01 09:01,18.0
C,7,Cup,-1,2024-01-03 09:00,18.0
C,,,1,2024-01-03 09:00,18.0
,7,Cup,1,2024-01-03 09:00,18.0
D,7,Cup,1,,18.0
"""


def read(source, **options):
    return read_events(source, EventSettings.parse(options))


def groups(events):
    return [[events.keys[item] for item in events.group(g)] for g in range(len(events))]


def log(text, **options):
    """Rows such as "A x 5": a group, an item and an hour."""
    rows = [row.split() for row in text.split(",")]
    table = {"g": [row[0] for row in rows], "i": [row[1] for row in rows]}
    if len(rows[0]) == 3:
        table["t"], options["time"] = [1_700_000_000 + 3600 * int(row[2]) for row in rows], "t"
    return read(
        table, item="i", **{"session" if options.pop("ordered", 0) else "basket": "g"}, **options
    ).events


def lines(text):
    return read([list(word) for word in text.split()], per_line=True).events


def test_every_row_is_accounted_for(tmp_path):
    (tmp_path / "sales.csv").write_text(SALES)
    options = {"item": "SKU", "basket": "order", "time": "when", "user": "who", "label": "name"}
    export = read(tmp_path / "sales.csv", rows="qty > 0", **options)
    assert groups(export.events) == [["7", "007", "NA"], ["007", "7"]]
    assert export.events.users.to_pylist() == ["18", "17"]
    assert export.labels == {"007": "Mug", "7": "Cup"}
    reasons = "failing --rows", "without an item", "without a basket", "without a time", "repeated"
    assert export.dropped == dict.fromkeys(reasons, 1) | {"with a negative quantity": 0}
    assert export.rows_read == 10
    assert groups(by_customer(export.events)) == [["7", "007", "NA"], ["007", "7"]]


def test_sessions_follow_time_and_are_cut_at_gaps():
    rows = "u c 3,v z 2,u a 1,u b 2,u b 2,u c 4,u a 5,u d 9,u d 20"
    assert groups(log(rows, ordered=True)) == [list("abcad"), ["z"]]
    assert groups(log(rows, ordered=True, gap="2h")) == [list("abca"), ["z"], ["d"], ["d"]]
    assert groups(log("u c,v z,u a,u a", ordered=True)) == [["c", "a"], ["z"]]


@pytest.mark.parametrize(
    ("old", "new", "options", "expected"),
    [
        ("A x 1,A y 1,B x 2", "B x 2,B z 2,C y 3", {}, ["xy", "xz", "y"]),
        ("A x 1,A y 1,B x 2", "B z 2,C y 3", {}, ["xy", "xz", "y"]),  # the export ended within an order
        ("A x 1,A y 1", "A x 99,A y 99", {}, ["xy", "xy"]),  # a till's number came round again
        ("A x,A y,B x", "B x,B z,C y", {}, ["xy", "xz", "y"]),
        ("1 x,1 y", "1 y,1 z", {}, ["xy", "yz"]),  # each export numbers its baskets from 1
        ("u x 1,u y 2", "u y 2,u z 3,u x 9", {"ordered": True, "gap": "2h"}, ["xyz", "x"]),
        ("u x,u y,u x", "u x,u y,u x,u z", {"ordered": True}, ["xyxz"]),
    ],
)
def test_an_overlap_counts_once(old, new, options, expected):
    old, new, gap = log(old, **options), log(new, **options), 7200 if "gap" in options else None
    merged = merge(old, new, gap)
    assert ["".join(group) for group in groups(merged)] == expected
    assert groups(merge(merged, new, gap)) == groups(merged)


def test_lines_overlap_by_runs_and_not_by_chance():
    old = lines("ab c de a fg ab hi")
    assert len(merge(old, lines("de a fg ba hi ab c xy"))) == 10
    assert len(merge(old, lines("ab xy a c hi de"))) == 13
    assert groups(merge(old, old)) == groups(old)
    with pytest.raises(UsageError, match="agree"):
        merge(old, log("A x"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"item": "i"}, "`basket`"),
        ({"item": "i", "basket": "g", "session": "g"}, "one of"),
        ({"item": "i", "basket": "I"}, "another column"),
        ({"item": "i", "session": "g", "gap": "30m"}, "`gap` needs `time`"),
        ({"item": "i", "session": "g", "time": "t", "gap": "30"}, "unit"),
        ({"per_line": True, "user": "u"}, "`per_line`"),
    ],
)
def test_options_that_cannot_work_are_named(options, message):
    with pytest.raises(UsageError, match=message):
        EventSettings.parse(options)


def test_bad_input_is_named():
    with pytest.raises(DataError, match="2 without an item"):
        read({"g": ["a", "b"], "i": ["", " "]}, item="i", basket="g")
    with pytest.raises(DataError, match=r'"4\.00638E\+12" in row 2 .* rounded'):
        read({"g": ["a", "a"], "i": ["12", "4.00638E+12"]}, item="i", basket="g")
    with pytest.raises(UsageError, match="list of items"):
        read(iter(["milk,tea"]), per_line=True)


def test_ids_that_differ_by_case_are_reported():
    assert case_variants(["85a", "9", "85A"]) == [["85a", "85A"]]


def test_ages_run_from_the_newest():
    np.testing.assert_allclose(log("A x 1,A y 1,B x 2,C x 3").ages, [0.5, 0.5, 0.25, 0])


@pytest.mark.parametrize(
    ("names", "expected"), [("NULL 1 NULL 1", ["bd"]), ("NA 1 NA 1", ["bd"]), ("NA EU NA null", ["ac", "b"])]
)
def test_rows_that_name_nobody_are_not_one_basket(names, expected):
    export = read({"g": names.split(), "i": list("abcd")}, item="i", basket="g", user="g")
    assert ["".join(group) for group in groups(export.events)] == expected
    assert export.dropped["without a basket"] == 4 - len("".join(expected))
