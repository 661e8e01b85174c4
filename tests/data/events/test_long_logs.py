"""A log that takes many slices and pieces, with its arrays on disk, gives what it gives in one."""

import mmap

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

from x2vec.core.errors import DataError
from x2vec.data.events import pieces, slices
from x2vec.data.events.merge import merge
from x2vec.data.events.read import read_events
from x2vec.data.events.settings import EventSettings

ROWS = 1500


@pytest.fixture
def cramped(monkeypatch):
    monkeypatch.setattr(slices, "SLICE_ROWS", 200)
    monkeypatch.setattr(slices, "_SAMPLE_ROWS", 20)
    monkeypatch.setattr(slices, "_MOST_CELLS", 0)
    monkeypatch.setattr(pieces, "_LARGEST_ARRAY", 100)
    monkeypatch.setattr(pieces, "piece_size", lambda: 97)


def export(shuffled):
    """Only the last rows show that the day comes first, and none of the first 400 has a quantity."""
    rng = np.random.default_rng(0)
    order = np.sort(rng.integers(200, size=ROWS))

    def gappy(texts, gap=""):
        return [gap if rng.random() < 0.05 else text for text in texts]

    columns = {
        "order": gappy([f"o{n}" for n in order], "NULL"),
        "sku": gappy([f" {n:03}" if n % 2 else f"{n:03}" for n in rng.integers(40, size=ROWS)]),
        "name": gappy([f"name {n}" for n in rng.integers(3, size=ROWS)]),
        "who": gappy([f"{n % 17}.0" for n in order]),
        "when": gappy([f"{1 + n // 16:02}/03/2024 {rng.integers(5)}:00" for n in order]),
        "qty": (np.arange(ROWS) >= 400) * 1,
    }
    return pa.table(columns).take(rng.permutation(ROWS) if shuffled else np.arange(ROWS))


def read(source, **options):
    return read_events(source, EventSettings.parse({"item": "sku", **options}))


def plain(events):
    arrays = events.ids, events.offsets, events.times, events.ages, events.names, events.users
    return events.keys, *(None if array is None else array.tolist() for array in arrays)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"basket": "order"},
        {"basket": "order", "time": "when", "user": "who", "label": "name", "rows": "qty > 0"},
        {"session": "who", "time": "when", "gap": "2h", "user": "order"},
    ],
)
def test_slices_and_pieces_change_nothing(request, shuffled, options):
    def results():
        whole = read(table, **options)
        merged = merge(whole.events, read(table[-300:], **options).events, 7200 if "gap" in options else None)
        return whole, (plain(whole.events), whole.labels, whole.dropped, plain(merged))

    table = export(shuffled)
    in_memory, expected = results()
    request.getfixturevalue("cramped")
    on_disk, found = results()
    assert found == expected
    assert [isinstance(e.events.ids.base.obj, mmap.mmap) for e in (in_memory, on_disk)] == [False, True]


def test_files_that_write_ids_differently_agree(cramped, tmp_path):
    numbers = np.arange(600) % 7
    tables = {"order": numbers, "sku": numbers}, {"order": numbers, "sku": [f"{n}.0" for n in numbers]}
    for name, table in zip("ab", tables, strict=True):
        pyarrow.csv.write_csv(pa.table(table), tmp_path / f"{name}.csv")
    events = read(sorted(tmp_path.glob("*.csv")), basket="order").events
    assert (events.keys, len(events.ids)) == (list("0123456"), 7)


@pytest.mark.parametrize(
    ("when", "options", "message"),
    [
        (["13/01/2024"] * 600 + ["01/13/2024"] * 600, {}, "ambiguous|not a date"),
        (["2024-01-01"] * 1001 + ["soon"] + ["2024-01-01"] * 198, {}, '"soon" in row 1,002'),
        (["2024-01-01"] * 1200, {"rows": "sku = 'b'"}, "1,200 failing `rows`"),
    ],
)
def test_a_fault_in_any_slice_is_named(cramped, when, options, message):
    with pytest.raises(DataError, match=message):
        read(
            {"order": list(range(1200)), "sku": ["a"] * 1200, "when": when},
            basket="order",
            time="when",
            **options,
        )


@pytest.mark.parametrize("rare", ["POST", "0104"])
def test_one_rare_value_makes_a_column_text_for_the_filter_in_every_slice(cramped, rare):
    table = {"order": list(range(1200)), "sku": ["104"] * 1001 + [rare] + ["104"] * 198}
    assert read(table, basket="order", rows=f"sku <> '{rare}'").dropped["failing --rows"] == 1
