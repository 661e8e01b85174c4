"""Logs as shops and trackers write them: first rows, placeholders, shared ids and returns."""

from dataclasses import replace

import numpy as np
import pytest

from tests.data.events.test_events import groups, read
from x2vec.core.errors import DataError
from x2vec.core.progress import recorded_notices
from x2vec.data.events import slices
from x2vec.data.events.merge import merge

IDS = {"item": "sku", "basket": "order"}


@pytest.fixture(params=[None, 7], ids=["whole", "sliced"])
def any_slices(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(slices, "SLICE_ROWS", request.param)
        monkeypatch.setattr(slices, "_MOST_CELLS", 0)


def orders(**columns):
    """Twenty orders of a, b and c. A column is a function of the order and the line."""
    columns = {"order": lambda order, _: f"#{order}", "sku": lambda _, line: "abc"[line]} | columns
    return {name: [cell(n, line) for n in range(20) for line in range(3)] for name, cell in columns.items()}


def on_first(value):
    return lambda order, line: None if line else value(order)


def test_first_rows_hold_for_the_order(any_slices):
    table = orders(
        state=on_first(lambda order: "void" if order % 4 == 0 else "paid"),
        day=on_first(lambda order: f"2024-05-{order + 1:02}"),
        who=on_first(lambda order: order % 2 + 1),
    )
    with recorded_notices() as notices:
        export = read(
            table, **IDS, time="day", user="who", rows="state = 'paid' AND who = 1 AND day > '2024-05-05'"
        )
    assert export.events.names.to_pylist() == ["#6", "#10", "#14", "#18"]
    assert groups(export.events) == [list("abc")] * 4
    assert "state, day, who" in notices[0]


@pytest.mark.parametrize(
    ("note", "failing"),
    [
        (on_first(lambda order: "x" if order % 4 == 0 else None), 15),
        (lambda order, line: "x" if line == 0 or (order, line) == (19, 2) else None, 21),
        (lambda order, line: "x" if line == order % 3 else None, 20),
        (on_first(lambda order: "x" if order in (3, 8) else None), 2),  # that may be chance
    ],
)
def test_a_column_of_the_lines_is_not_filled(any_slices, note, failing):
    assert read(orders(note=note), **IDS, rows="note IS NULL").dropped["failing --rows"] == failing


def test_a_name_on_the_first_line_is_that_item_s_alone():
    assert read(orders(name=on_first(lambda _: "Apron")), **IDS, label="name").labels == {"a": "Apron"}


def test_an_order_s_id_may_be_on_its_first_row_only(any_slices):
    table = orders(order=on_first(str), state=on_first(lambda order: order % 2))
    assert groups(read(table, **IDS, rows="state = 1").events) == [list("abc")] * 10
    strays = orders(order=lambda order, line: None if line == 2 else order)
    assert groups(read(strays, **IDS).events) == [list("ab")] * 20


@pytest.mark.parametrize(
    ("word", "options"), [("(not set)", {}), ("undefined", {}), ("n.n.", {"missing": "n.n."})]
)
def test_placeholders_are_nothing(any_slices, word, options):
    table = orders(
        order=lambda order, _: word if order % 2 else f"{order}.0",
        sku=lambda _, line: ("a", word, "c")[line],
        who=lambda order, _: "ann" if order else word,
    )
    events = read(table, **IDS, user="who", **options).events
    assert (events.keys, groups(events)) == (["a", "c"], [["a", "c"]] * 10)
    assert (events.names.to_pylist()[:2], events.users.to_pylist()[:2]) == (["0", "2"], [None, "ann"])
    assert groups(read([["a", word], [word], ["c"]], per_line=True, **options).events) == [["a"], ["c"]]


@pytest.mark.parametrize("guest", [0, -1])
def test_a_guest_id_is_nobody_only_if_it_stands_out(guest):
    def nobodies(guests):
        table = orders(who=lambda order, _: guest if order < guests else order)
        return read(table, **IDS, user="who").events.users.null_count

    assert (nobodies(8), nobodies(2)) == (8, 0)


def test_real_things_called_0_or_na_survive():
    table = orders(
        order=lambda order, _: ("NA", "0", f"x{order}")[min(order, 2)], sku=lambda _, n: ("0", "NA", "7")[n]
    )
    assert groups(read(table, **IDS).events) == [["0", "NA", "7"]] * 20


@pytest.mark.parametrize("name", ["Qty", "lineitem_quantity", "Menge"])
def test_returns_are_no_sales(any_slices, name):
    table = orders(**{name: lambda order, line: ("1", "some", "-2")[line]})
    export = read(table, **IDS)
    assert (export.events.keys, export.dropped["with a negative quantity"]) == (["a", "b"], 20)
    assert read(table, **IDS, keep_returns=True).events.keys == ["a", "b", "c"]


def test_other_negative_numbers_are_no_returns():
    assert len(read(orders(quantity_discount=lambda *_: -1), **IDS).events.ids) == 60
    with pytest.raises(DataError, match="60 with a negative quantity"):
        read(orders(quantity=lambda *_: -1), **IDS)


def visits(text, **options):
    """Rows such as "s ann x 5": a session, a user or _, an item and a minute."""
    columns = dict(zip("suit", zip(*(row.split() for row in text.split(",")), strict=True), strict=True))
    columns["u"] = [None if user == "_" else user for user in columns["u"]]
    columns["t"] = [1_700_000_000 + 60 * int(minute) for minute in columns["t"]]
    return read(columns, item="i", user="u", **(options or {"session": "s", "time": "t"})).events


def owned(events):
    pairs = zip(events.users.to_pylist(), groups(events), strict=True)
    return sorted(f"{user or '_'} {''.join(items)}" for user, items in pairs)


SHAPES = [{"session": "s", "time": "t"}, {"session": "s"}, {"basket": "s", "time": "t"}, {"basket": "s"}]


@pytest.mark.parametrize("options", SHAPES)
def test_an_id_that_two_users_share_is_two_groups(options):
    both = visits("s ann a 1,s bob x 2,s _ q 3,s ann b 4,s bob y 5,r _ c 6,r cy d 7", **options)
    assert owned(both) == owned(merge(both, both)) == ["_ q", "ann ab", "bob xy", "cy cd"]
    ann, bob = (visits(f"s {user} a 1,s {user} b 2", **options) for user in ("ann", "bob"))
    assert owned(merge(ann, bob)) == ["ann ab", "bob ab"]


@pytest.mark.parametrize("options", SHAPES)
def test_events_that_were_stored_unsplit_are_still_known(options):
    old = replace(visits("s ann a 1,s ann x 2,s ann b 3,s ann y 4", **options), split_by_user=False)
    new = visits("s ann a 1,s bob x 2,s ann b 3,s bob y 4,r ann c 8,r bob z 9", **options)
    merged = merge(old, new)
    assert owned(merged) == owned(merge(merged, new)) == ["ann axby", "ann c", "bob z"]


def test_a_pause_is_measured_for_each_user():
    rows = "s ann a 0,s bob x 20,s ann b 40,s bob y 45"
    events = visits(rows, session="s", time="t", gap="30m")
    assert owned(events) == ["ann a", "ann b", "bob xy"]
    assert np.all(np.diff(events.times[events.offsets[:-1]]) > 0)
