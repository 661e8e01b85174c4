import io
import json
import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KernelDensity, NearestNeighbors

from x2vec.core.errors import DataError, NotFoundError, UsageError

METHODS = [
    ("neighbours", {}),
    ("neighbours", {"neighbours": 5}),
    ("kde", {}),
    ("kde", {"bandwidth": "cv"}),
    ("kde", {"kernel": "box"}),
    ("gmm", {"components": 2}),
    ("reconstruction", {}),
]


def plane(count, seed):
    """Rows near a plane in five dimensions."""
    random = np.random.default_rng(seed)
    mixing = np.random.default_rng(99).normal(size=(2, 5))
    return random.normal(size=(count, 2)) @ mixing + random.normal(0, 0.05, (count, 5))


def euclidean(store, points):
    return store.import_vectors("points", points, "euclidean")


@pytest.fixture
def rows(store):
    points = plane(300, 0)
    space = store.train_table(
        "rows", {"id": [f"r{n}" for n in range(300)], "a": points[:, 0], "b": points[:, 1]}, key="id"
    )
    space.outliers()
    return space


@pytest.mark.parametrize(("method", "options"), METHODS)
def test_planted_rows_are_found_and_ordinary_new_ones_pass(store, method, options):
    planted = np.random.default_rng(1).normal(0, 8, (5, 5)) + 10
    space = store.train_table("rows", np.r_[plane(800, 0), planted], dim=2 + 3 * (method != "reconstruction"))
    found = space.outliers(method, share=0.02, **options)
    assert {hit.key for hit in found.top(5)} == set(map(str, range(800, 805)))
    assert found.flagged.sum() == 17
    assert store["rows"].score_outliers(plane(800, 2)).flagged.mean() < 0.04
    assert store["rows"].score_outliers(-planted).flagged.all()


def test_the_default_finds_outliers_in_a_group_and_between_many_clusters(store):
    random = np.random.default_rng(0)
    grouped = euclidean(store, np.r_[random.normal(size=(950, 6)), random.normal(3, 0.2, (50, 6))])
    truth = np.arange(1000) >= 950
    assert roc_auc_score(truth, grouped.outliers().scores) > 0.99
    assert roc_auc_score(truth, grouped.outliers(neighbours=10).scores) < 0.5
    centres = random.normal(0, 10, (30, 8))
    between = (centres[:10] + centres[10:20]) / 2
    many = euclidean(store, np.r_[between, centres.repeat(100, axis=0) + random.normal(size=(3000, 8))])
    assert {int(hit.key) for hit in many.outliers().top(10)} == set(range(10))
    assert roc_auc_score(np.arange(3010) < 10, many.outliers(neighbours=300).scores) < 0.6


def test_scores_are_scikit_learns(store):
    points, new = (plane(count, count)[:, :2].astype(np.float32) + 1000 for count in (200, 50))
    space = euclidean(store, points)
    apart = NearestNeighbors(n_neighbors=4, algorithm="kd_tree").fit(points)
    np.testing.assert_allclose(space.outliers(neighbours=4).scores, apart.kneighbors()[0][:, -1], rtol=1e-5)
    np.testing.assert_allclose(space.score_outliers(new).scores, apart.kneighbors(new)[0][:, -1], rtol=1e-5)
    for ours, theirs in ("gaussian", "gaussian"), ("box", "tophat"):
        own = space.outliers("kde", kernel=ours, bandwidth=1.5).scores
        density = KernelDensity(kernel=theirs, bandwidth=1.5)
        assert own[0] == pytest.approx(-density.fit(points[1:]).score(points[:1]), rel=1e-5)
        expected = -density.fit(points).score_samples(new)
        np.testing.assert_allclose(space.score_outliers(new).scores, expected, rtol=1e-5)
    space.outliers("gmm", components=1)
    expected = -GaussianMixture(1).fit(points.astype(float)).score_samples(new.astype(float))
    np.testing.assert_allclose(space.score_outliers(new).scores, expected, atol=0.01)


def test_cross_validation_narrows_silvermans_bandwidth_for_tight_clusters(store):
    random = np.random.default_rng(0)
    line = random.normal(size=(600, 1))
    space = euclidean(store, line)
    rule = space.outliers("kde").settings["bandwidth"]
    assert rule == pytest.approx(1.06 * line.std() * 600**-0.2, rel=0.01)
    assert space.outliers("kde", bandwidth="cv").settings["bandwidth"] > rule / 4
    space = euclidean(store, (line + 100 * random.integers(3, size=(600, 1))).round(1))
    assert 0.1 < space.outliers("kde", bandwidth="cv").settings["bandwidth"] < 1


@pytest.mark.parametrize("method", ["neighbours", "kde", "gmm"])
def test_one_stranger_among_copies(store, method):
    found = euclidean(store, np.r_[np.ones((30, 2)), [[2, 5]]]).outliers(method)
    assert np.isfinite(found.scores).all()
    assert np.flatnonzero(found.flagged).tolist() == [30]


def test_scores_are_a_column_that_outlasts_edits_but_not_training(store, rows):
    before = rows.stored_outliers()
    listed = store.sql("SELECT key, outlier_score FROM rows WHERE outlier ORDER BY 2 DESC").to_pylist()
    assert [tuple(row.values()) for row in listed] == [hit[:2] for hit in before.top(50, flagged=True)]
    assert all(
        row["a"] < 0 for row in rows.attributes([h.key for h in before.top(where="a < 0")]).to_pylist()
    )
    rows.remove("r0").add(["r1", "far"], [[40, 0], [0, 50]])
    after = store["rows"].stored_outliers()
    assert [hit.key for hit in after.top(2)] == ["far", "r1"]
    assert after.scores[after.keys.index("r2")] == before.scores[2]
    assert rows.outliers().top(1)[0].key == "far"
    with pytest.raises(NotFoundError, match="x2vec outliers rows"):
        store.train_table("rows", plane(300, 1), force=True).score_outliers(plane(1, 2))


def test_what_cannot_be_scored_is_explained(store, rows):
    for call, error, message in [
        (lambda: rows.outliers("reconstruction"), UsageError, "lose nothing"),
        (lambda: rows.outliers(kernel="box"), UsageError, "It is for kde"),
        (lambda: rows.outliers(neighbours=300), DataError, "only 299 others"),
        (lambda: rows.score_outliers({"a": [1]}), DataError, 'no column "b"'),
        (lambda: rows.score_outliers(vectors=[1, 2, 3]), DataError, "have 3 numbers"),
        (lambda: list(rows.watch_outliers(io.BytesIO(b"a,c\n1,2\n"))), DataError, "lacks the columns b"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_a_stream_passes_over_bad_rows_and_names_their_lines(rows):
    expected = rows.score_outliers({"a": [0.5, 90], "b": [1, 2]}).scores
    for text, lines in [
        ('\ufeffExport\r\nid;B;a\r\nx;1;0,5\r\n\r\ny;oops;1\r\ny;1\r\n"z";2;90', [5, 6]),
        ('{"id": "x", "a": 0.5, "b": 1}\n[1]\n{"c": 1}\n{"b": 2, "a": "90", "id": "z"}\n', [2, 3]),
    ]:
        faults = []
        parts = list(rows.watch_outliers(io.BytesIO(text.encode()), faults.append))
        assert [key for part in parts for key in part.keys] == ["x", "z"]
        np.testing.assert_allclose(np.concatenate([part.scores for part in parts]), expected, rtol=1e-5)
        assert all(f"ine {line} of" in str(fault) for line, fault in zip(lines, faults, strict=True))


def test_the_command_agrees_and_answers_each_row_before_the_next_comes(cli, store, rows, tmp_path):
    assert cli("outliers", "rows", "-k", 3, "--format", "json").json["hits"] == rows.outliers().top(3).rows()
    (tmp_path / "new.csv").write_text("a,b\n0,0\n90,2\n")
    scored = cli("outliers", "rows", tmp_path / "new.csv", "--format", "json").json["rows"]
    assert [row["outlier"] for row in scored] == [False, True]
    assert cli("outliers", "rows", tmp_path / "new.csv", "--method", "kde").status == 2
    command = [sys.executable, "-m", "x2vec", "outliers", "rows", "-", "--format", "json"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as process:
        for text, row in zip(("a,b\n0,0\n", "90,2\n"), scored, strict=True):
            process.stdin.write(text)
            assert json.loads(process.stdout.readline()) == pytest.approx(row)
        errors = process.communicate("1,2,3\n")[1]
    assert process.returncode == 1
    assert "Line 4 of standard input should have 2 fields" in errors


@pytest.mark.parametrize("method", ["kernel-pca", "isomap", "lle"])
def test_a_wild_row_is_found_though_a_curved_method_places_it_among_the_rest(store, method):
    away = 30 * np.linalg.svd(plane(300, 0))[2][-2:]  # at right angles to the plane
    space = store.train_table("rows", np.r_[plane(300, 0), away[:1]], method=method, dim=2)
    assert space.outliers().top(1)[0].key == "300"
    assert space.score_outliers(np.r_[away[1:], -away]).flagged.all()
    assert space.score_outliers(plane(300, 1)).flagged.mean() < 0.05
    assert len(space.add("more", space["0"]).stored_outliers()) == 302


def test_a_stream_leaves_out_a_row_of_totals_but_not_a_key_called_total(rows):
    for last, keys in ("Total,6,1", ["x", "y", "z"]), ("Total,1,1", ["x", "y", "z", "Total"]):
        text = f"id,a,b\nx,1,0\ny,2,0.5\nz,3,0.25\n{last}\n"
        parts = list(rows.watch_outliers(io.BytesIO(text.encode())))
        assert [key for part in parts for key in part.keys] == keys


@pytest.mark.parametrize("seed", range(3))
def test_a_mixture_of_fewer_keys_than_dimensions_finds_outliers(store, seed):
    random, odd = np.random.default_rng(seed), np.arange(200) < 6
    rows = random.normal(size=(200, 4)) @ random.normal(size=(4, 60))
    rows += random.normal(size=rows.shape) * np.where(odd, 0.6, 0.3)[:, None]
    space = store.import_vectors("wide", (list(map(str, range(200))), rows), "euclidean")
    assert roc_auc_score(odd, space.outliers("gmm", components=5).scores) > 0.98
