"""An erased customer is in no file of the space, and never comes back."""

import pytest

from tests.space.worlds import ALL, SALES, column, files_holding, imported, items, lines, sales
from x2vec import StoreError, UsageError

ANN = "ann@example.org"
HERS = [row | {"order": "order-of-ann"} for row in sales(["k0 k1 only-hers"], 50, ANN)]


def knows(space, user):
    return not any("no history" in notice for notice in space.recommend(user=user).notices)


def retrain(store, **options):
    return items(store, ALL, more=HERS, **{"min_count": 2} | options)


@pytest.fixture
def shop(store):
    retrain(store, rows=f"who <> 'bob' AND (who = '{ANN}' OR who IS NOT NULL)")
    return retrain(store, method="skipgram").update(sales(["k2 k3"], 100, ANN))


def test_a_customer_is_erased_from_every_file_and_version(shop, store, cli):
    first = shop.snapshot(1)
    assert knows(shop, ANN)
    assert files_holding(store.path, ANN)
    assert cli("forget", "s", ANN).status == 0
    for text in ANN, "order-of-ann", "only-hers":
        assert files_holding(store.path, text) == []
    assert {row["status"] for row in store.check()} == {"ok"}
    for version in 3, 2, 1:
        assert (knows(shop.rollback(version), ANN), knows(shop, "regular-1")) == (False, True)
    assert shop.recommend("k0") == first.recommend("k0")
    assert shop.info()["settings"]["rows"] == "who <> 'bob' AND (who = '(forgotten)' OR who IS NOT NULL)"


def test_no_later_input_brings_a_customer_back(shop, store):
    count = column(shop.forget([ANN]), "count")["k0"]
    assert column(shop.update(HERS), "count")["k0"] == count - 1
    assert not knows(shop.update(HERS + sales(["k2 k3"], 200, ANN)), ANN)
    space = retrain(store, rows=f"who NOT IN ('{ANN}', 'bob') OR sku <> ''")
    assert {"rows": 3, "outcome": "dropped: of a forgotten customer"} in space.info()["report"]["input_rows"]
    assert not knows(space.rollback(training=True), ANN)
    assert files_holding(store.path, ANN) == files_holding(store.path, "only-hers") == []


def test_a_customer_forgotten_during_a_training_is_erased_from_it(shop, store, monkeypatch):
    from x2vec.kinds.items.recommender import tail

    arrays = tail.tail_arrays
    monkeypatch.setattr(
        "x2vec.kinds.items.training.tail_arrays", lambda model: shop.forget(ANN) and arrays(model)
    )
    assert not knows(retrain(store), ANN)
    assert files_holding(store.path, ANN) == []


def test_an_erasure_that_was_cut_short_holds_for_a_rollback(shop, store, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("x2vec.storage.writer.Writer.commit", interrupted)
        with pytest.raises(KeyboardInterrupt):
            shop.forget(ANN)
    assert not knows(shop.rollback(1), ANN)
    shop.forget(ANN)
    assert files_holding(store.path, ANN) == []


@pytest.mark.parametrize("given", [17850, 17850.0, "17850", " 17850.0"])
def test_a_number_is_erased_however_it_is_written(store, given):
    rows = [row | {"who": 17850 + row["order"] % 3, "n": 17850} for row in sales(lines(ALL))]
    space = store.train_items(
        "s", rows, **SALES, method="svd", rows="n = 17850 AND (who <> 17850 OR who > 5)"
    )
    assert (knows(space.forget(given), 17850), knows(space, 17851)) == (False, True)
    assert space.info()["settings"]["rows"] == "n = 17850 AND (who <> 0.5 OR who > 5)"
    assert not knows(space.update(rows), 17850)


def test_the_visitor_of_a_log_without_customers_is_erased(store):
    space = items(store, ALL, more=HERS, user=None, basket=None, session="who", gap="1m")
    assert files_holding(store.path, ANN)
    space.forget(ANN).update(HERS)
    assert files_holding(store.path, ANN) == []


def test_what_cannot_be_erased_is_an_error(shop, store):
    (store.path / "spaces/s/versions/000001.json").write_text("{")
    with pytest.raises(StoreError, match=r"except from damaged versions: 1.*--keep 3"):
        shop.forget(ANN)
    assert not knows(shop.refresh(), ANN)
    with pytest.raises(UsageError, match="at least one"):
        shop.forget([])
    store.drop("s")
    with pytest.raises(UsageError, match="knows no customers"):
        imported(store, ALL).forget(ANN)


def test_a_mistyped_id_is_pointed_out(shop, cli):
    assert "no history for anne@example.org" in cli("forget", "s", "anne@example.org", ANN).err
