"""From item vectors to a recommender whose re-ranker is not fitted yet."""

from dataclasses import replace
from functools import partial

import numpy as np

from x2vec.data.events.log import Events
from x2vec.data.events.pieces import marked
from x2vec.embedding.result import Embedding
from x2vec.kinds.items.recommender import reranker, scoring
from x2vec.kinds.items.recommender.item_item import fit_item_weights
from x2vec.kinds.items.recommender.model import HEAD, ItemWeights, Recommender
from x2vec.kinds.items.recommender.queries import cart_query

_TREND_SPANS = 0.1, 0.02  # half-lives, as shares of all events
_TREND_PRIOR = 3.0  # sales' worth of belief that an item has no trend


def assemble(events: Events, embedding: Embedding, reranks: bool, threads: int | None) -> Recommender:
    """Add item-item weights and sales figures to the vectors of `events`, numbered by falling count."""
    inputs, outputs = embedding.vectors, embedding.model.get("outputs", embedding.vectors)
    sales = np.zeros((len(events.keys), 4), np.float32)
    sales[:, 0] = np.log(np.maximum(events.counts, 1))
    bias = embedding.model.get("bias")
    if bias is None:
        outputs, bias = _calibrated(events, inputs, outputs, sales[:, 0])
    inputs, outputs, bias = (np.ascontiguousarray(a, np.float32) for a in (inputs, outputs, bias))
    if reranks:
        sales[:, 1:] = _habits(events)
        item_weights, start = fit_item_weights(events, threads), reranker.unfitted()
    else:
        item_weights, start = ItemWeights.none(len(bias)), reranker.vectors_alone()
    return Recommender(inputs, outputs, bias, sales, item_weights, start, start, events.ordered)


def _habits(events: Events) -> np.ndarray:
    """The last three columns of `Recommender.sales`.

    A trend is the log of recent sales over what the count would predict.
    """
    counts, lengths, usual = events.counts, events.lengths, len(events.ids) / len(events)

    def lately(span: float, groups: slice, places: slice) -> np.ndarray:
        weights, sizes = np.exp2(events.ages[places] / -span), lengths[groups]
        # One wholesale order should not make a trend of each of its lines.
        return weights if events.ordered else weights * np.sqrt(usual / sizes.repeat(sizes))

    columns = []
    for span in _TREND_SPANS:
        recent = events.totals(partial(lately, span))
        expected = counts * (recent.sum() / counts.sum())
        columns.append(np.log((recent + _TREND_PRIOR) / (expected + _TREND_PRIOR)))
    sizes = events.totals(lambda groups, _: np.log(np.maximum(lengths[groups], 1)), of_groups=True)
    return np.column_stack([*columns, sizes / np.maximum(counts, 1)]).astype(np.float32)


def _calibrated(
    events: Events, inputs: np.ndarray, outputs: np.ndarray, log_counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Outputs and a bias for vectors that were not trained as a softmax: the likeliest of a few scalings."""
    head = replace(events, times=None).over(events.keys[:HEAD])
    groups = marked(head.lengths > 1)
    if len(groups) == 0:
        return outputs, log_counts
    rng = np.random.default_rng(0)
    dots, hidden = [], []
    for group in rng.choice(groups, 300).tolist():
        items = head.group(group) if events.ordered else rng.permutation(head.group(group))
        at = rng.integers(1, len(items))
        row = outputs[:HEAD] @ scoring.query_vector(inputs, cart_query(items[:at], events.ordered))
        hidden.append(items[at])
        dots.append(row)
    logits = np.array(dots)
    unit = 1 / max(float(logits.std(axis=1).mean()), 1e-12)

    def loss(choice: tuple[float, float]) -> float:
        scaled = choice[0] * logits + choice[1] * log_counts[:HEAD]
        scaled -= scaled.max(axis=1, keepdims=True)
        return float((np.log(np.exp(scaled).sum(axis=1)) - scaled[np.arange(len(hidden)), hidden]).mean())

    scale, prior = min(((unit * 1.6**i, p) for i in range(-6, 3) for p in (0.5, 0.75, 1.0)), key=loss)
    return outputs * scale, log_counts * prior
