"""A column keeps its time zone, for keys, days and filters."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from x2vec.core.errors import DataError
from x2vec.data.tables.read import read_table
from x2vec.data.tables.settings import TableSettings


def times(values, **options):
    return read_table({"t": values}, TableSettings(**options)).column("t")


@pytest.fixture(params=["frame", "csv", "parquet"])
def given(request, tmp_path):
    def source(frame):
        if request.param == "frame":
            return frame
        getattr(frame, f"to_{request.param}")(path := tmp_path / f"t.{request.param}", index=False)
        return path

    return source


def readings(start, count, step, zone="Europe/Berlin"):
    when = pd.date_range(start, periods=count, freq=step, tz=zone)
    return pd.DataFrame({"when": when, "load": np.random.default_rng(0).normal(size=count)})


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Los_Angeles", "Australia/Sydney", "Asia/Kolkata"])
def test_days_are_the_columns_own_through_a_change_of_clocks(store, given, zone):
    frame = readings("2024-01-01", 120, "D", zone)
    space = store.train_series("s", given(frame), window=7)
    assert space.keys == frame["when"][:114].dt.strftime("%Y-%m-%d").tolist()
    assert space.attributes()["weekday"].to_pylist() == frame["when"][:114].dt.strftime("%a").tolist()
    assert space.count("start >= '2024-04-10' AND start < '2024-04-11' AND hour = 0") == 1
    assert space.embed(given(frame[100:])).keys.to_pylist() == space.keys[100:]
    assert (
        space.embed(frame[100:].assign(when=frame["when"].dt.tz_localize(None))).keys[0].as_py()
        == "2024-04-10"
    )


def test_the_hour_that_comes_twice_has_two_keys(store, given):
    frame = readings("2024-10-25", 100, "h")
    space = store.train_series("s", given(frame), window=4)
    assert space.keys == frame["when"][:97].astype(str).tolist()
    assert not any("averaged" in notice for notice in space.info()["notices"])


def test_readings_are_averaged_by_the_columns_days(store, given):
    frame = readings("2024-03-20", 24 * 30, "h")
    space = store.train_series("s", given(frame), every="1d", window=3)
    means = frame.resample("D", on="when")["load"].mean()
    assert space.keys == means.index.strftime("%Y-%m-%d").tolist()[:-2]
    assert np.allclose(
        space.reconstruct("2024-04-01").values["load"][0].as_py(), means["2024-04-01":][:3], atol=1e-4
    )


def test_filters_edits_and_later_versions_keep_the_zone(store, given):
    frame = readings("2024-03-29", 6, "D").assign(id=list("abcdef"))
    day = "\"when\" >= '2024-04-01' AND \"when\" < '2024-04-02'"

    def on_that_day(space):
        return space.to_arrow(day)["key"].to_pylist()

    assert len(read_table(given(frame), TableSettings(rows="\"when\" >= '2024-04-01'"))) == 3
    space = store.train_table("s", given(frame), key="id")
    assert on_that_day(space) == ["d"]
    assert store.sql(f"SELECT key FROM s WHERE {day}")["key"].to_pylist() == ["d"]
    assert space.count("\"when\" = '2024-03-31T22:00:00Z'") == 1
    assert space.to_pandas()["when"].astype(str).tolist() == frame["when"].astype(str).tolist()

    space.set_attributes({"key": ["a"], "when": ["2024-04-01 00:30"]})
    space.add("g", [1.0], attributes={"when": ["2024-03-31T22:30:00Z"]})
    assert on_that_day(space) == ["a", "d", "g"]
    store.compact()
    assert on_that_day(store["s"]) == ["a", "d", "g"]
    naive = frame.assign(when=frame["when"].dt.tz_localize(None))
    assert on_that_day(store.train_table("s", naive, key="id")) == ["a", "d", "g"]
    assert on_that_day(store["s"].rollback(training=True)) == ["a", "d", "g"]


def test_a_series_of_one_season_takes_the_next(store):
    winter, summer = (
        readings(start, 30, "D").astype({"when": str}) for start in ("2024-01-01", "2024-07-01")
    )
    assert store.train_series("s", winter, window=7).embed(summer).keys[0].as_py() == "2024-07-01"
    assert store.sql("SELECT min(dayofmonth(start)) AS day FROM s")["day"][0].as_py() == 1


def test_a_zoned_column_that_the_user_set_outlasts_a_retrain(store):
    frame = readings("2024-03-29", 6, "D").assign(id=list("abcdef"))
    store.train_table("s", frame[["id", "load"]], key="id").set_attributes(frame[["id", "when"]])
    space = store.train_table("s", frame[["id", "load"]], key="id")
    assert space.count("\"when\" = '2024-04-01'") == 1


@pytest.mark.parametrize(
    ("texts", "options", "expected", "zone"),
    [
        (
            ["Mar 1, 2024 9:15:02 AM PST", "Jul 1, 2024 9:00:00 PM PDT"],
            {},
            "2024-03-01 17:15:02",
            "America/Los_Angeles",
        ),
        (["2024-01-31 09:00 JST"], {}, "2024-01-31 00:00", "+09:00"),
        (["31.01.2024 09:00 CET", "31.07.2024 09:00 CEST"], {}, "2024-01-31 08:00", "Europe/Berlin"),
        (["2024-01-31 09:00 CST", "2024-07-31 09:00 CDT"], {}, "2024-01-31 15:00", "America/Chicago"),
        (
            ["Wed Jan 31 09:00:00 EST 2024"],
            {"date_format": "%a %b %d %H:%M:%S %Z %Y"},
            "2024-01-31 14:00",
            "-05:00",
        ),
        (["2024-01-31 09:00 IST"], {"date_format": "%Y-%m-%d %H:%M IST"}, "2024-01-31 09:00", None),
        (["2024-01-31 09:00 UTC"], {"date_format": "%Y-%m-%d %H:%M %Z"}, "2024-01-31 09:00", None),
        (["2024-01-31 09:00+09:00", "2024-01-31 09:00-08:00"], {}, "2024-01-31 00:00", None),
        (["Wed Jan 31 09:00:00 CET 2024"], {}, "2024-01-31 08:00", "+01:00"),
        ([20240131093000000], {}, "2024-01-31 09:30", None),
        ([2024013109, 2024020123], {}, "2024-01-31 09:00", None),
        (["202401310930", "202402012359"], {}, "2024-01-31 09:30", None),
        ([1_900_000_000, 1_900_050_000], {}, "2030-03-17 17:46:40", None),
    ],
)
def test_spellings(texts, options, expected, zone):
    column = times(texts, **options)
    assert (column.times()[0].as_py(), column.zone) == (datetime.fromisoformat(expected), zone)


def test_a_name_of_several_zones_is_not_guessed():
    with pytest.raises(DataError, match="India, Ireland or Israel"):
        times(["2024-01-31 09:00 IST"]).times()
    with pytest.raises(DataError, match="not a date"):
        times(["2024-01-31 09:00 XYZ"]).times()
    with pytest.raises(DataError, match="2024013125"):
        times([2024013109, 2024013110, 2024013111, 2024013125]).times()
