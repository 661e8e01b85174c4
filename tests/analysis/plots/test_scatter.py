import datetime
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pyarrow as pa
import pytest
from matplotlib.figure import Figure

from x2vec import UsageError
from x2vec.analysis.plots import colors
from x2vec.analysis.plots.figure import drawing
from x2vec.analysis.plots.scatter import draw_map

POINTS = np.random.default_rng(0).normal(size=(400, 2))


def texts_in(path):
    return {text.text for text in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")}


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_the_suffix_chooses_the_format_and_no_setting_leaks(tmp_path, name, start):
    before = dict(matplotlib.rcParams.copy())
    with drawing(tmp_path / name, (1, 1)) as figure:
        figure.text(0, 0, "x")
    assert (tmp_path / name).read_bytes().startswith(start)
    assert dict(matplotlib.rcParams.copy()) == before


def test_a_failed_picture_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(_, path):
        path.write_text("half")
        raise OSError("full")

    (path := tmp_path / "a.png").write_text("old")
    monkeypatch.setattr(Figure, "savefig", fail)
    with pytest.raises(OSError, match="full"), drawing(path):
        pass
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(("name", "message"), [("a.gif", "must end in"), ("no/a.png", "no folder")])
def test_a_bad_name_is_refused(tmp_path, name, message):
    with pytest.raises(UsageError, match=message), drawing(tmp_path / name):
        pass


def test_users_text_stays_text(tmp_path):
    names = [r"$\nosuch{$", "<b>&", "_under", "bell\x07", "中文"]
    draw_map(tmp_path / "a.svg", POINTS[:5], colors.by_column(pa.array(names), "$c$"), "$t$", "", names, 5)
    assert texts_in(tmp_path / "a.svg") >= {*names[:3], r"bell\x07", "中文", "_under  (1)", "$c$", "$t$"}


@pytest.mark.parametrize("count", [40, 400])
def test_labels_overlap_neither_each_other_nor_the_edge(tmp_path, monkeypatch, count):
    boxes, save = [], Figure.savefig

    def measure(figure, path):
        save(figure, path)
        boxes.extend([figure.bbox, *(text.get_window_extent() for text in figure.axes[0].texts)])

    monkeypatch.setattr(Figure, "savefig", measure)
    names, groups = [f"a long name {row}" for row in range(count)], np.arange(count) % 8
    draw_map(tmp_path / "a.png", POINTS[:count] ** 3, colors.by_groups(groups, None, ""), "", "x", names, 60)
    whole, *texts = boxes
    assert len(texts) > 25
    assert not any(a.overlaps(b) for a, b in combinations(texts, 2))
    assert all(whole.contains(*box.min) and whole.contains(*box.max) for box in texts)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([*np.geomspace(1, 1e5, 399), None], {"1,000", "c (grey: no value)"}),
        ([datetime.date(2001, 1, 1) + datetime.timedelta(9 * day) for day in range(400)], {"2004"}),
        ([True, False, None, True] * 100, {"true  (200)", "no value  (100)"}),
        ([10, 2] * 200, {"2  (200)", "10  (200)"}),
        (["common"] * 300 + [f"rare{n}" for n in range(100)], {"common  (300)", "other  (82)"}),
        ([None] * 400, {"title"}),
    ],
)
def test_each_kind_of_column_gets_a_readable_key(tmp_path, values, expected):
    draw_map(tmp_path / "a.svg", POINTS, colors.by_column(pa.array(values), "c"), "title", "")
    assert texts_in(tmp_path / "a.svg") >= expected


def test_a_name_hides_no_small_group(tmp_path, monkeypatch):
    seen = []

    def look(figure, path):
        (axes,) = figure.axes
        figure.draw_without_rendering()
        small = axes.transData.transform(points[400:])
        boxes = [text.get_window_extent() for text in axes.texts if text.get_text().startswith("group")]
        seen.extend(box.count_contains(small) for box in boxes)
        path.touch()

    points = np.vstack([POINTS, POINTS[:10] / 100 + (0, 6)])
    monkeypatch.setattr(Figure, "savefig", look)
    coloring = colors.by_groups(np.arange(410) // 400, ["group a", "group b"], "")
    draw_map(tmp_path / "a.png", points, coloring, "", "")
    assert seen == [0, 0]
