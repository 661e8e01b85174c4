import io

import numpy as np
import pandas as pd
import pytest

from x2vec.core.errors import DataError, UsageError


def hourly(days=40, seed=0, start="2024-03-01"):
    hours = np.arange(24 * days)
    load = 50 + 20 * np.sin(hours * np.pi / 12) + np.random.default_rng(seed).normal(size=len(hours))
    return pd.DataFrame({"when": pd.date_range(start, periods=len(hours), freq="h"), "load": load})


class Trickle(io.BytesIO):
    def read1(self, _):
        return self.readline()


def test_windows_are_the_readings_and_tell_when(store):
    frame = hourly(5).assign(incident=lambda f: f.index % 50 // 49, note="fine")
    space = store.train_series("load", frame)
    assert len(space) == 120 - 23
    assert space.info()["settings"]["columns"] == ["load"]
    row = space.attributes("2024-03-02 05:00:00").to_pylist()[0]
    assert [str(row[name]) for name in ("end", "weekday", "hour", "note")] == [
        "2024-03-03 04:00:00",
        "Sat",
        "5",
        "fine",
    ]
    rebuilt = space.reconstruct("2024-03-02 05:00:00").values["load"][0].as_py()
    np.testing.assert_allclose(rebuilt, frame["load"][29:53], rtol=1e-5)
    assert {hit.key[11:] for hit in space.similar("2024-03-02 05:00:00", 3)} == {"05:00:00"}
    new = space.embed(frame[29:54])
    np.testing.assert_allclose(new.vectors, space[new.keys.to_pylist()], atol=1e-5)
    days = store.train_series("days", frame, window="1d", stride="1d")
    assert days.keys == [f"2024-03-0{day} 00:00:00" for day in range(1, 6)]


def test_planted_days_are_the_top_separate_events_and_a_calm_series_has_none(store):
    frame = hourly()
    calm = store.train_series("calm", frame).outliers()
    frame.loc[240:263, "load"] = 50  # 11 March is flat, and 26 March is upside down
    frame.loc[600:623, "load"] = 100 - frame["load"][600:624]
    frame.loc[800, "load"] += 60
    space = store.train_series("load", frame)
    for method in "neighbours", "kde":
        top = space.outliers(method).top(6)
        spans = sorted((pd.Timestamp(row["start"]), pd.Timestamp(row["end"])) for row in top.rows())
        assert all(end < start for (_, end), (start, _) in zip(spans, spans[1:], strict=False))  # noqa: RUF007
        for hour in 252, 612, 800:
            assert any(abs(start + pd.Timedelta("12h") - frame["when"][hour]).days == 0 for start, _ in spans)
    assert calm.scores.max() < 1.3 < 1.8 < space.outliers().top(3)[-1].score


def test_overlapping_windows_do_not_vouch_for_each_other(store):
    walk = np.random.default_rng(0).normal(size=(1500, 1))
    smooth = np.convolve(walk[:, 0], np.hanning(30), "same")
    label = np.random.default_rng(1).integers(2, size=50).repeat(30)  # says nothing about the values
    space = store.train_series("noise", {"x": smooth, "label": label}, window=60)
    assert space.predict("label").score < 0.7
    rows = store.import_vectors("rows", space.vectors, "euclidean", attributes={"label": label[: len(space)]})
    assert rows.predict("label").score > 0.9
    assert np.median(space.outliers(neighbours=1).scores) > 2 * np.median(rows.outliers(neighbours=1).scores)


def test_order_repeats_and_spelling_of_times_change_nothing(store, tmp_path):
    frame = hourly(15)
    clean = store.train_series("clean", frame)
    messy = pd.concat([frame, frame[:100]]).sample(frac=1, random_state=0)
    messy.to_csv(tmp_path / "a.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M")
    epoch = pd.DataFrame({"timestamp": frame["when"].astype("M8[s]").astype(int), "load": frame["load"]})
    for source in frame[::-1], frame.set_index("when"), epoch, tmp_path / "a.csv":
        found = clean.embed(source if source is not epoch else epoch.rename(columns={"timestamp": "when"}))
        assert found.keys.to_pylist() == store.train_series("other", source).keys == clean.keys
        np.testing.assert_allclose(found.vectors, clean.vectors, atol=1e-5)


def test_short_gaps_are_filled_and_no_window_spans_a_long_one(store):
    frame = hourly(10).assign(load=lambda f: f.index * 2.5)
    frame.loc[50, "load"] = np.nan
    space = store.train_series("load", frame.drop([20, 21, *range(100, 110)]), window=24)
    starts = [int((pd.Timestamp(key) - frame["when"][0]) / pd.Timedelta("1h")) for key in space.keys]
    assert starts == [*range(20), *range(22, 77), *range(110, 217)]
    rebuilt = np.array(space.reconstruct().values["load"].to_pylist())
    np.testing.assert_allclose(rebuilt, 2.5 * (np.array(starts)[:, None] + np.arange(24)), atol=1e-3)
    assert "3 missing values were interpolated" in " ".join(space.info()["notices"])
    assert len(store.train_series("closed", frame.drop(range(100, 110)), window=24, close_gaps=True)) == 207


@pytest.mark.parametrize(
    ("times", "step", "window", "key"),
    [
        (pd.date_range("2000-01-31", periods=200, freq="ME"), "1 month", 12, "2000-02-29"),
        (pd.bdate_range("2024-01-05", periods=200), "1 weekday", 20, "2024-01-08"),
        (pd.date_range("2024-01-01", periods=200, tz="Europe/Paris"), "1 day", 7, "2024-01-02"),
        (
            pd.date_range("2024-01-01", periods=200, freq="100ms"),
            "0.1 seconds",
            10,
            "2024-01-01 00:00:00.100000",
        ),
        ((np.arange(200) / 360).round(3), "0.002779", 17, "0.003"),
    ],
)
def test_calendars_and_clocks_have_no_false_gaps(store, times, step, window, key):
    space = store.train_series("s", {"t": times, "x": np.sin(np.arange(200) * 2 * np.pi / 17)}, time="t")
    facts = space.info()
    assert (facts["report"]["step"], facts["settings"]["window"], space.keys[1]) == (step, window, key)
    assert len(space) == 201 - window
    assert len(facts["notices"]) == 1


def test_numbers_and_months_that_tell_the_time_are_no_measurements(store):
    values = np.random.default_rng(0).normal(size=60)
    for name, times, key in [
        ("when", 45_000 + np.arange(60) / 8, "45000.125"),
        ("year", np.arange(1959, 1899, -1), "1901"),
        ("month", [f"{1950 + n // 12}-{n % 12 + 1:02}" for n in range(60)], "1950-02-01"),
    ]:
        space = store.train_series("s", {name: times, "x": values}, window=4)
        assert (space.keys[1], space.info()["settings"]["columns"]) == (key, ["x"])


def test_uneven_times_are_averaged_on_a_round_step(store):
    seconds = np.random.default_rng(0).exponential(60, 2000).cumsum()
    space = store.train_series(
        "s", {"t": np.datetime64("2024") + seconds.astype("m8[s]"), "x": np.sin(seconds / 3000)}
    )
    assert space.info()["report"]["step"] == "5 minutes"
    assert len(space) > 0.9 * seconds[-1] / 300


def test_several_series_are_kept_apart_or_refused(store):
    both = pd.concat([hourly(3, seed).assign(site=site) for seed, site in enumerate("ab")]).sort_values(
        "when"
    )
    with pytest.raises(DataError, match="`by`"):
        store.train_series("both", both)
    space = store.train_series("both", both, by="site", window=24)
    assert (len(space), space.keys[49]) == (98, "b/2024-03-01 00:00:00")
    means = store.train_series("means", both, every="6h", window=2).reconstruct("2024-03-01 06:00:00").values
    assert means["load"][0].as_py()[0] == pytest.approx(both["load"][12:24].mean(), rel=1e-5)


def test_shape_only_ignores_level(store):
    wave = np.tile(np.random.default_rng(0).normal(size=10), 8)
    values = np.r_[wave, 3 * wave + 50]
    assert store.train_series("shape", values, window=10, shape_only=True).similarity("0", "100") < 1e-3
    assert store.train_series("level", values, window=10).similarity("0", "100") > 1


@pytest.mark.parametrize("options", [{}, {"every": "2h"}, {"by": "site"}, {"ignore": "when", "window": 24}])
def test_a_stream_scores_each_window_once_as_its_file_would(store, options):
    space = store.train_series("load", hourly(10).assign(site="a"), **options)
    space.outliers()
    new = hourly(3, seed=1, start="2024-06-01").assign(site="a").drop([40])
    whole = space.score_outliers(new)
    parts = list(space.watch_outliers(Trickle(new.to_csv(index=False).encode())))
    assert [key for part in parts for key in part.keys] == whole.keys
    np.testing.assert_allclose(np.concatenate([part.scores for part in parts]), whole.scores, rtol=1e-4)


def test_what_cannot_be_cut_is_explained(store):
    for source, options, error, message in [
        (hourly(1), {"window": 100}, DataError, "no 100 readings in a row"),
        (hourly(1), {"window": "10m"}, UsageError, "too short for a reading every 1 hour"),
        (np.arange(50.0) ** 2, {"window": "1d"}, UsageError, "counts rows"),
        (hourly(1).assign(load="high"), {}, DataError, "no column of measurements"),
        (hourly(1).assign(when="2024-01-01"), {}, DataError, "never advance"),
    ]:
        with pytest.raises(error, match=message):
            store.train_series("bad", source, **options)


@pytest.mark.parametrize("slip", ["2042-06-02 06:00:00", "2004-06-02 06:00:00"])
def test_a_stream_goes_on_after_a_mistyped_time(store, slip):
    space = store.train_series("load", hourly(10))
    space.outliers()
    new = hourly(3, seed=1, start="2024-06-01")
    lines = new.to_csv(index=False).splitlines(True)
    lines.insert(31, f"{slip},50\n")
    keys = [key for part in space.watch_outliers(Trickle("".join(lines).encode())) for key in part.keys]
    assert keys == space.score_outliers(new).keys


def test_adding_embedded_windows_leaves_the_filters_working(store, cli, tmp_path):
    space = store.train_series("load", hourly(5))
    hourly(2, start="2024-06-01").to_csv(tmp_path / "new.csv", index=False)
    assert cli("embed", "load", tmp_path / "new.csv", "-o", tmp_path / "new.parquet").status == 0
    assert len(space.add(tmp_path / "new.parquet")) == 97 + 25
    assert len(space.similar("2024-06-01 00:00:00", k=100, where="start < '2024-03-02'")) == 24
    assert len(space.similar("2024-03-01 00:00:00", k=100, where="start >= '2024-06-01'")) == 25
