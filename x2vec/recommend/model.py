"""What a trained recommender consists of, as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from x2vec.indexing.index import Index

# The best sellers, whose vectors every query scores exactly. At the default dim, BLAS needs one thread.
HEAD = 4096


class Links(NamedTuple):
    """Item i's partners are `targets[starts[i] : starts[i + 1]]`."""

    starts: np.ndarray  # (items + 1,) int64
    targets: np.ndarray  # (links,) int32
    values: np.ndarray  # (links, 4) float32: the ridge weight, then three shares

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
    links: Links
    mix: np.ndarray  # see `mix.apply`
    customer_mix: np.ndarray  # the same, for a customer's history in place of a cart
    ordered: bool
    tail: Index | None = None  # over `tail.tail_arrays`

    def __len__(self) -> int:
        return len(self.bias)

    def arrays(self) -> dict[str, np.ndarray]:
        links = {f"link_{name}": array for name, array in self.links._asdict().items()}
        return {name: getattr(self, name) for name in _ARRAYS} | links

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], ordered: bool, tail: Index | None) -> Self:
        links = Links(*(arrays[f"link_{name}"] for name in Links._fields))
        return cls(**{name: arrays[name] for name in _ARRAYS}, links=links, ordered=ordered, tail=tail)


_ARRAYS = "inputs", "outputs", "bias", "sales", "mix", "customer_mix"
