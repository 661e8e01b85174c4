"""What a trained recommender consists of, as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from x2vec.indexing.index import Index

# The best sellers, whose vectors every query scores exactly. At the default dim, BLAS needs one thread.
HEAD = 4096


class ItemWeights(NamedTuple):
    """Item i's neighbours are `targets[starts[i] : starts[i + 1]]`."""

    starts: np.ndarray  # (items + 1,) int64
    targets: np.ndarray  # (pairs,) int32
    values: np.ndarray  # (pairs, 4) float32: the ridge weight, then three shares

    @classmethod
    def none(cls, items: int) -> Self:
        return cls(np.zeros(items + 1, np.int64), np.empty(0, np.int32), np.empty((0, 4), np.float32))


class Query(NamedTuple):
    """The distinct items that a recommendation starts from."""

    items: np.ndarray  # (m,) int positions, at least one
    weights: np.ndarray  # (m,) float32, at most 1


@dataclass(frozen=True)
class Recommender:
    """Items are numbered by falling count."""

    inputs: np.ndarray  # (items, dim) float32: an item as part of a cart
    outputs: np.ndarray  # (items, dim) float32: an item as a suggestion
    bias: np.ndarray  # (items,) float32: the log of an item's prior
    sales: np.ndarray  # (items, 4) float32: its log count, two trends, and the mean log size of its baskets
    item_weights: ItemWeights
    reranker: np.ndarray  # see `reranker.apply`
    customer_reranker: np.ndarray  # the same, for a customer's history in place of a cart
    ordered: bool
    tail: Index | None = None  # over `tail.tail_arrays`

    def __len__(self) -> int:
        return len(self.bias)

    def arrays(self) -> dict[str, np.ndarray]:
        stored = {name: getattr(self, field) for field, name in _STORED.items()}
        return stored | {f"link_{name}": array for name, array in self.item_weights._asdict().items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], ordered: bool, tail: Index | None) -> Self:
        item_weights = ItemWeights(*(arrays[f"link_{name}"] for name in ItemWeights._fields))
        return cls(
            **{field: arrays[name] for field, name in _STORED.items()},
            item_weights=item_weights,
            ordered=ordered,
            tail=tail,
        )


# What the store calls each array.
_STORED = {name: name for name in ("inputs", "outputs", "bias", "sales")} | {
    "reranker": "mix",
    "customer_reranker": "customer_mix",
}
