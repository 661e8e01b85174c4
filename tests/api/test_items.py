import shutil
import subprocess
import sys
import tempfile

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

import x2vec
from x2vec.core.errors import DataError, UsageError
from x2vec.core.metric import unit
from x2vec.data.events import pieces

AISLES = "tea", "paint", "garden", "pet"
COLUMNS = {"item": "sku", "basket": "order", "time": "when", "user": "who"}
SMALL = {"dim": 16, "epochs": 15}


def sales(first=0, last=400):
    """Each order is three of an aisle's six items. A customer keeps to one, and never buys its item 5."""
    rows = []
    for order in range(first, last):
        aisle, regular = AISLES[order % 4], order % 3 == 0
        for number in np.random.default_rng(order).permutation(5 if regular else 6)[:3]:
            who = f"{aisle} lover" if regular else None
            rows.append(
                {"order": order, "sku": f"{aisle}{number}", "when": 1_700_000_000 + 3600 * order, "who": who}
            )
    return pa.Table.from_pylist(rows)


def products():
    rows = [(f"{aisle}{n}", f"{aisle} thing {n}", aisle, n) for aisle in AISLES for n in (*range(6), 9)]
    return dict(zip(("sku", "name", "aisle", "stock"), map(list, zip(*rows, strict=True)), strict=True))


def keys(hits):
    return [hit.key for hit in hits]


def aisles(hits):
    return {hit.key[:-1] for hit in hits}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    store = x2vec.open(tmp_path_factory.mktemp("items"))
    store.train_items("shop", sales(), attributes=products(), label="name", **COLUMNS, **SMALL)
    return store.path


@pytest.fixture
def shop(trained, store):
    shutil.copytree(trained, store.path)
    return store["shop"]


def test_a_cart_gets_its_aisle(shop):
    assert set(keys(shop.recommend("tea0", k=5))) == {f"tea{n}" for n in range(1, 6)}
    hits = shop.recommend(["pet thing 0", "pet1", "nonsense"], k=4)
    assert set(keys(hits)) == {"pet2", "pet3", "pet4", "pet5"}
    assert hits[0].label.startswith("pet thing")
    assert "nonsense" in hits.notices[0]
    assert len(shop.recommend("tea0", k=1000)) == len(shop) - 1


def test_a_cart_with_nothing_known_gets_best_sellers(shop):
    hits = shop.recommend(["nonsense"], k=3, where="aisle = 'pet'")
    assert aisles(hits) == {"pet"}
    assert [row["best_seller"] for row in hits.rows()] == [True] * 3


def test_filters_still_give_k(shop, store):
    hits = shop.recommend("tea0", k=7, where="stock > 2", exclude=["tea3"])
    assert len(hits) == 7
    assert set(keys(hits)[:2]) == {"tea4", "tea5"}
    assert all(int(key[-1]) > 2 and key != "tea3" for key in keys(hits))
    shop.set_default_filter("stock <> 4")
    assert keys(shop.recommend("tea0", k=1, where="stock > 3")) == ["tea5"]
    retrained = store.train_items("shop", sales(), **COLUMNS, **SMALL)  # keeps the column
    assert "tea4" not in keys(retrained.recommend("tea0"))


def test_reasons_count_the_baskets(shop):
    table = sales().to_pydict()
    orders = {
        key: {o for o, sku in zip(table["order"], table["sku"], strict=True) if sku == key} for key in shop
    }
    for row in shop.recommend(["tea0", "pet0"], k=len(shop), explain=True).rows():
        for reason in row["because"]:
            assert reason["together"] == len(orders[reason["key"]] & orders[row["key"]])
        if row["key"][:3] in ("tea", "pet"):
            assert [reason["key"] for reason in row["because"]] == [row["key"][:3] + "0"]


def test_a_customer_gets_new_things_unless_repeats_are_asked_for(shop):
    assert keys(shop.recommend(user="paint lover", k=1)) == ["paint5"]
    assert set(keys(shop.recommend(user="paint lover", k=6, repeats=True))) == {f"paint{n}" for n in range(6)}
    both = keys(shop.recommend("tea0", user="paint lover", k=6))
    assert set(both) == {"paint5", *(f"tea{n}" for n in range(1, 6))}
    assert "no history" in shop.recommend(user="nobody").notices[0]
    with pytest.raises(UsageError, match="`user`"):
        shop.recommend("tea0", repeats=True)


def test_an_item_without_sales_is_inferred_from_its_attributes(shop):
    rows = shop.attributes(["garden9", "tea0"]).to_pylist()
    assert [(row["inferred"], row["count"] > 0, row["first_seen"] is None) for row in rows] == [
        (True, False, True),
        (False, True, False),
    ]
    assert aisles(shop.similar("garden9", k=4)) == aisles(shop.recommend("garden9", k=4)) == {"garden"}


def test_an_update_counts_an_overlap_once_and_keeps_edits_and_orientation(shop):
    shop.remove("tea1").add("mine", np.ones(16))
    assert "tea1" not in keys(shop.recommend("tea0", k=100))
    assert "mine" in shop.recommend(["mine", "tea0"]).notices[0]
    before, news = shop.snapshot(), sales(300, 500).to_pylist()
    news += [{**row, "sku": "pet7"} for row in news if row["sku"] == "pet0" and row["order"] >= 400]

    shop.update(pa.Table.from_pylist(news))

    assert set(shop) == {*before, "pet7"}
    assert shop.attributes("tea0").to_pylist()[0]["count"] == sales(0, 500)["sku"].to_pylist().count("tea0")
    assert {"rows": 300, "outcome": "dropped: already known"} in shop.info()["report"]["input_rows"]
    assert (unit(before.vectors) * unit(shop[before.keys])).sum(axis=1).min() > 0.8
    assert keys(shop.recommend("pet7", k=1)) == ["pet0"]
    assert shop.recommend("tea0", where="aisle = 'pet'")[0].label.startswith("pet thing")


def test_a_truncated_export_is_not_published(shop, store):
    with pytest.raises(DataError, match="`force`"):
        store.train_items("shop", sales(0, 60), **COLUMNS, **SMALL)


def test_evaluation_sees_the_planted_answer(shop):
    rows = {(row["given"], row["model"]): row for row in shop.evaluate(k=5)}
    assert rows["one", "x2vec"]["hit_rate"] == rows["cart", "x2vec, vectors alone"]["hit_rate"] == 1
    assert rows["one", "popularity"]["hit_rate"] < 0.4
    assert rows["one", "popularity"]["lead"] == pytest.approx(rows["one", "popularity"]["hit_rate"] - 1)


@pytest.mark.parametrize("options", [{"method": "skipgram", "subsample": 0}, {"method": "svd"}])
def test_every_method_recommends(store, options):
    space = store.train_items("shop", sales(0, 200), **COLUMNS, dim=8, **options)
    assert aisles(space.recommend("tea0", k=5)) == {"tea"}
    assert aisles(space.update(sales(150, 250)).recommend("pet0", k=5)) == {"pet"}


@pytest.mark.parametrize(
    "options",
    [
        {"basket": "order", "time": "when", "user": "who", "epochs": 2},
        {"session": "order", "method": "skipgram", "epochs": 2, "mix": True},
        {"basket": "order", "method": "svd"},
    ],
)
def test_memory_changes_no_result(store, monkeypatch, options):
    for name, value in {"_SMALLEST_PIECE": 1, "_BYTES_A_ROW": 20_000, "_ARRAYS": 10_000}.items():
        monkeypatch.setattr(pieces, name, value)  # so that a megabyte is too little for these few sales
    folders, make_file = [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda dir: folders.append(dir) or make_file(dir=dir))
    models = []
    for memory in None, "1MB":
        space = store.train_items(
            f"s{memory}", sales(0, 200), item="sku", dim=4, threads=1, memory=memory, **options
        )
        assert (store.path in folders) == bool(memory)
        models.append(
            {
                name: array.tolist()
                for name, array in space._loaded.version.model.items()
                if isinstance(array, np.ndarray)
            }
        )
    assert models[0] == models[1]


def test_a_matrix_that_cannot_keep_to_the_memory_is_refused(store):
    with pytest.raises(UsageError, match="more than `memory`"):
        store.train_items(
            "s", sales(), item="sku", basket="order", method="svd", matrix="baskets", memory="1MB"
        )


def test_small_updates_keep_the_mix_until_they_add_up(shop):
    sizes = [shop.update(sales(n, n + 5)).info()["report"]["held_out"]["of_events"] for n in (400, 405)]
    assert sizes == [1200, 1230]


def test_a_title_that_looks_like_a_basket_teaches_nothing(store, tmp_path):
    (tmp_path / "baskets.csv").write_text("Sales, March\n" + "tea,milk\n" * 5)
    space = store.train_items("s", tmp_path / "baskets.csv", per_line=True, method="svd")
    assert set(space) == {"tea", "milk"}
    assert {"rows": 2, "outcome": "dropped: of an item below --min-count"} in space.info()["report"][
        "input_rows"
    ]


def test_a_session_weighs_its_last_item_most(store):
    visits = [(visit, f"page{(visit + step) % 30}") for visit in range(300) for step in range(4)]
    table = {"visit": [visit for visit, _ in visits], "page": [page for _, page in visits]}
    space = store.train_items("site", table, item="page", session="visit", **SMALL)
    assert keys(space.recommend(["page3", "page20"], k=1)) == ["page21"]
    assert keys(space.recommend(["page20", "page3"], k=1)) == ["page4"]


@pytest.mark.parametrize("written", ["17", "17.0", "17,0"])
def test_a_customer_id_that_became_a_float_is_found(store, written):
    table = {"order": [1, 1, 2, 2, 3], "sku": list("abcda"), "who": ["", "", "", "", written]}
    space = store.train_items("tiny", table, item="sku", basket="order", user="who", min_count=1)
    for user in 17, 17.0, "17.0":
        hits = space.recommend(user=user, k=1)
        assert (keys(hits), hits.notices) == (["b"], [])


def test_a_handful_of_baskets_is_enough(store):
    space = store.train_items("tiny", iter([["a", "b"], ["a", "b"], ["c", 1]]), per_line=True, min_count=1)
    assert keys(space.recommend("a", k=1)) == ["b"]
    assert keys(space.recommend(1, k=1)) == ["c"]
    with pytest.raises(DataError, match="too little"):
        space.evaluate()
    with pytest.raises(DataError, match="occur together"):
        store.train_items("tiny", [["a"], ["b"]], per_line=True, min_count=1)


def test_the_command_line_agrees_and_accounts_for_rows(shop, cli, tmp_path):
    answer = cli("recommend", "shop", "tea0", "--exclude", "tea1", "--explain", "--format", "json").json
    assert answer == shop.recommend("tea0", exclude="tea1", explain=True).to_dict()
    assert "together)" in cli("recommend", "shop", "tea0", "--explain").out
    pyarrow.csv.write_csv(sales(0, 100), tmp_path / "sales.csv")
    flags = "--item", "sku", "--basket", "order", "--rows", '"order" >= 10'
    out = cli("train", "items", "other", tmp_path / "sales.csv", *flags).out
    assert "270  used" in out
    assert "30  dropped: failing --rows" in out


def test_recommending_loads_no_training_library(trained):
    script = (
        "import sys, x2vec; x2vec.open(sys.argv[1])['shop'].recommend('tea0', user='pet lover', "
        "explain=True, where='stock > 1'); print({'numba', 'scipy', 'sklearn', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, trained], text=True) == "set()\n"


def test_the_mix_is_for_basket_unless_asked_for(store):
    options = {"item": "sku", "basket": "order", "method": "svd", "dim": 8}
    plain, mixed = (store.train_items(f"s{mix}", sales(), mix=mix, **options) for mix in (None, True))
    assert plain.info()["report"]["score"] is None
    assert mixed.info()["report"]["score"] > 0.1


def test_tune_trains_the_best_trial(store):
    facts = store.tune("items", "s", sales(), item="sku", basket="order", epochs=3, trials=3).info()
    best, *others = facts["report"]["trials"]
    assert best["score"] >= max(trial["score"] for trial in others)
    assert len({trial["learning_rate"] for trial in (best, *others)}) == 3
    assert (facts["settings"]["learning_rate"], facts["settings"]["epochs"]) == (best["learning_rate"], 3)


def test_tune_needs_no_mix_and_never_sees_what_evaluate_asks(store):
    options = {"item": "sku", "basket": "order", "time": "when", "method": "svd", "trials": 2, "threads": 1}
    rows, scores = sales().to_pylist(), []
    for table in (
        rows,
        [row | {"sku": f"tea{at % 6}"} if row["order"] > 365 else row for at, row in enumerate(rows)],
    ):
        trials = store.tune("items", "s", table, **options).info()["report"]["trials"]
        scores.append([trial["score"] for trial in trials])
    assert scores[0] == scores[1]
    assert scores[0][0] > 0.1


def test_a_few_new_rows_do_not_rename_an_item(store):
    def named(name, first, last):
        return [row | {"name": f"{name} {row['sku']}"} for row in sales(first, last).to_pylist()]

    space = store.train_items("s", named("fine", 0, 100), item="sku", basket="order", label="name", **SMALL)
    assert space.update(named("damaged", 100, 120)).recommend("tea0")[0].label.startswith("fine")
    assert space.update(named("new", 120, 400)).recommend("tea0")[0].label.startswith("new")


def test_labels_follow_the_products_after_updates_without_them(shop, cli, tmp_path):
    shop.update(sales(400, 420)).update(sales(420, 440))
    pyarrow.csv.write_csv(sales(440, 480), tmp_path / "sales.csv")
    (tmp_path / "products.csv").write_text("sku,name\ntea1,Oolong\n")
    flags = "--attributes", tmp_path / "products.csv", "--rows", '"order" < 470'
    assert "30  dropped: failing --rows" in cli("update", "shop", tmp_path / "sales.csv", *flags).out
    assert shop.refresh().recommend("tea0", where="key = 'tea1'")[0].label == "Oolong"


def test_default_epochs_follow_the_data_as_it_grows(store):
    space = store.train_items("s", sales(0, 100), item="sku", basket="order", dim=8, mix=False)
    assert space.info()["settings"]["epochs"] == 60
    assert space.update(sales(100, 400)).info()["settings"]["epochs"] == 30
    assert space.update(sales(400, 410), epochs=3).update(sales(410, 420)).info()["settings"]["epochs"] == 3
