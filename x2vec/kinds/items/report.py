"""What the report of a training says about the rows that were read and the items that are suggested."""

from collections import Counter
from typing import Any

import numpy as np

from x2vec.data.events.log import Events
from x2vec.data.events.read import Export
from x2vec.kinds.items.recommender import scoring
from x2vec.kinds.items.recommender.model import HEAD, Recommender
from x2vec.kinds.items.recommender.queries import cart_query

_SAMPLED_ITEMS = 1000  # whose recommendations the report counts


def account(export: Export, frequent: Events, events: Events) -> list[dict[str, Any]]:
    """What became of each row that was read."""
    dropped = dict(export.dropped)
    left = export.rows_read - sum(dropped.values())
    if export.events is events:
        dropped["of an item below --min-count"] = left - len(frequent.ids)
        outcomes = {"used": len(frequent.ids)}
    else:
        outcomes = {"added": left}
    outcomes |= {f"dropped: {reason}": rows for reason, rows in dropped.items() if rows}
    return [{"rows": rows, "outcome": outcome} for outcome, rows in outcomes.items()]


def most_recommended(
    model: Recommender, trained: int, keys: list[str], labels: dict[str, str]
) -> list[dict[str, Any]]:
    """The best sellers that are suggested for the largest share of the products: postage, often."""
    sample = np.random.default_rng(0).permutation(trained)[:_SAMPLED_ITEMS]
    allowed, counts = np.arange(len(model)) < HEAD, Counter[int]()
    for item in sample.tolist():
        was, allowed[item] = allowed[item], False
        counts.update(
            scoring.recommend(model, cart_query(np.array([item]), model.ordered), allowed, 10)[0].tolist()
        )
        allowed[item] = was
    return [
        {"key": keys[item], "label": labels.get(keys[item]), "share_of_items": round(count / len(sample), 3)}
        for item, count in counts.most_common(5)
    ]
