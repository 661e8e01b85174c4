"""Recommending from a stored version: keys, customers and filters in, hits out."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import contiguous
from x2vec.core.errors import UsageError, listed, quoted
from x2vec.core.results import Hits
from x2vec.data.events.pieces import text_codes
from x2vec.kinds.items.history import has_events, is_ordered, require_events, stored_texts
from x2vec.kinds.items.recommender import scoring
from x2vec.kinds.items.recommender.explanation import groups_holding, reasons
from x2vec.kinds.items.recommender.model import Query, Recommender
from x2vec.kinds.items.recommender.queries import cart_query, history_query, with_history
from x2vec.space.loaded import Loaded
from x2vec.space.options import Recommend, as_id

_CACHED_FILTERS = 16


class Shop:
    """A version's recommender. Its items are not the space's rows, since keys may be added or removed."""

    def __init__(self, loaded: Loaded) -> None:
        version = self._version = loaded.version
        tail = loaded.model_index("tail") if "tail" in version.model else None
        self.model = Recommender.from_arrays(version.model, is_ordered(version.manifest.settings), tail)
        keys = contiguous(version.model["keys"]["key"].cast(pa.large_string()))[: len(self.model)]
        if version.delta is None and keys.equals(version.base.keys.arrow):
            self.rows = np.arange(len(keys))
        else:
            self.rows = loaded.rows_of_keys(keys.to_pylist())
        self.present = self.rows >= 0
        self.items = np.full(version.row_count, -1)  # by row
        self.items[self.rows[self.present]] = np.flatnonzero(self.present)
        self._allowed: dict[str, np.ndarray] = {}

    def allowed(self, loaded: Loaded, where: str | None) -> np.ndarray:
        """For each item, whether it is in the space and passes the filter. Do not write to it."""
        if where is None:
            return self.present
        if (allowed := self._allowed.get(where)) is None:
            mask = loaded.mask(where)
            allowed = self.present if mask is None else self.present & mask[self.rows]
            self._allowed = dict([*self._allowed.items(), (where, allowed)][-_CACHED_FILTERS:])
        return allowed


class Customers:
    """Each customer's baskets, from first to last."""

    def __init__(self, loaded: Loaded) -> None:
        require_events(loaded.version)
        users = stored_texts(loaded.version.model, "customers")
        if users is None:
            raise UsageError(f"{loaded.name} knows no customers. Train it with --user COLUMN.")
        codes, names = text_codes(users)
        self._numbers = {name: number for number, name in enumerate(names.to_pylist())}
        self._groups = np.argsort(codes, kind="stable")
        self._starts = codes[self._groups].searchsorted(np.arange(len(names) + 1))
        self._ids, self._offsets = (loaded.version.model[name] for name in ("event_items", "event_offsets"))

    def baskets(self, user: str, items: int) -> list[np.ndarray]:
        """Those that hold any of the first `items` items, cut to these."""
        # The export may show 17850.0, which was read as 17850.
        number = self._numbers.get(user, self._numbers.get(re.sub(r"^(\d+)[.,]0$", r"\1", user)))
        if number is None:
            return []
        groups = self._groups[self._starts[number] : self._starts[number + 1]].tolist()
        baskets = (self._ids[self._offsets[group] : self._offsets[group + 1]] for group in groups)
        return [known.astype(int) for basket in baskets if len(known := basket[basket < items])]


def recommend(loaded: Loaded, keys: list[object], settings: Recommend) -> Hits:
    """`keys` is a cart, or a session from its first item to its last."""
    if settings.text is not None:
        raise UsageError(f"--text is for the tags of documents, and {loaded.name} holds items.")
    if settings.repeats and settings.user is None:
        raise UsageError("--repeats needs --user.")
    k, shop = settings.k, loaded.derived(Shop)
    model, notices = shop.model, list[str]()
    stored_filter = loaded.manifest.options.get("where")
    allowed = shop.allowed(loaded, settings.where) & shop.allowed(loaded, stored_filter)
    cart, unknown = _items(loaded, shop, keys)
    excluded, not_excluded = _items(loaded, shop, settings.exclude)
    allowed[cart] = allowed[excluded] = False
    if unknown:
        notices.append(f"Skipped, as {loaded.name} has not learnt them: {listed(unknown)}.")
    if not_excluded:
        notices.append(f"Not in {loaded.name}, so not excluded: {listed(not_excluded)}.")

    query = cart_query(cart, model.ordered) if len(cart) else None
    if settings.user is not None:
        if baskets := loaded.derived(Customers).baskets(settings.user, len(model)):
            history = history_query(baskets)
            query = history if query is None else with_history(query, history)
            if not settings.repeats:
                allowed[np.concatenate(baskets)] = False
        else:
            notices.append(f"{loaded.name} has no history for the customer {quoted(settings.user)}.")

    details: list[dict[str, Any]] = []
    if query is None:
        items, scores = scoring.best_sellers(model, allowed, k)
        notices.append("There is no known item to start from, so these are best sellers.")
        if unknown:
            notices.append(f"`x2vec find {loaded.name} TEXT` looks items up by part of their name.")
        details = [{"best_seller": True} for _ in items]
    else:
        items, scores = scoring.recommend(model, query, allowed, k, customer=len(cart) == 0)
        if settings.explain and len(items):
            details = _explained(loaded, shop, query, items)
    return loaded.hits(shop.rows[items].tolist(), scores.tolist(), notices, details)


def _items(loaded: Loaded, shop: Shop, keys: Iterable[object]) -> tuple[np.ndarray, list[str]]:
    """The items of the keys that the recommender knows, in order, and the other keys."""
    items, unknown = [], []
    for key in map(as_id, keys):
        row = loaded.lookup(key)
        if row is None or (item := shop.items[row]) < 0:
            unknown.append(key)
        else:
            items.append(item)
    return np.array(items, np.int64), unknown


def _explained(loaded: Loaded, shop: Shop, query: Query, items: np.ndarray) -> list[dict[str, Any]]:
    model, behind = loaded.version.model, reasons(shop.model, query, items)
    groups = None
    if has_events(loaded.version.model):
        groups = groups_holding(
            model["event_items"], model["event_offsets"], np.concatenate([items, *behind])
        )

    def reason(source: int, item: int) -> dict[str, Any]:
        row = int(shop.rows[source])  # a customer's history may hold an item that has been removed
        key = loaded.key(row) if row >= 0 else model["keys"]["key"][source].as_py()
        together = groups and len(np.intersect1d(groups[source], groups[item], assume_unique=True))
        return {"key": key, "label": loaded.label(row) if row >= 0 else None, "together": together}

    return [
        {"because": [reason(source, item) for source in sources.tolist()]}
        for item, sources in zip(items.tolist(), behind, strict=True)
    ]
