"""Baskets or sessions with their times and customers: what is read, kept, split and learnt from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from x2vec.data.sequences import Sequences, rank_keys


@dataclass(frozen=True)
class Events:
    """Group `g`, a basket or a session, holds the items `ids[offsets[g] : offsets[g + 1]]`.

    Groups follow the time of their first event, and may be empty. A basket holds an item once, and all its
    events have one time. A session's events follow time.
    """

    ids: np.ndarray  # (events,) int32 positions in `keys`
    offsets: np.ndarray  # (groups + 1,) int64
    keys: list[str]
    ordered: bool = False  # true for sessions
    times: np.ndarray | None = None  # (events,) float64 seconds since 1970
    names: pa.Array | None = None  # (groups,) the basket or session ids, as text
    users: pa.Array | None = None  # (groups,) the customers' ids, as text or null

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def owners(self) -> np.ndarray:
        """(events,) int32: the group of each event."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.ids, minlength=len(self.keys))

    def group(self, number: int) -> np.ndarray:
        return self.ids[self.offsets[number] : self.offsets[number + 1]]

    def where(self, kept: np.ndarray) -> Self:
        """The same groups, with only the events marked in `kept` (events,)."""
        if kept.all():
            return self
        before = np.concatenate([[0], np.cumsum(kept)])
        times = None if self.times is None else self.times[kept]
        return replace(self, ids=self.ids[kept], offsets=before[self.offsets], times=times)

    def positions_in(self, keys: list[str]) -> np.ndarray:
        """(len(self.keys),) int32: the position of each of our keys in `keys`, or -1."""
        position = {key: number for number, key in enumerate(keys)}
        return np.fromiter((position.get(key, -1) for key in self.keys), np.int32, len(self.keys))

    def over(self, keys: list[str]) -> Self:
        """The events of the items in `keys`, numbered by their positions there."""
        ids = self.positions_in(keys)[self.ids]
        return replace(self, ids=ids, keys=keys).where(ids >= 0)

    def frequent_keys(self, min_count: int) -> list[str]:
        """The items with at least `min_count` events, by falling count."""
        return [self.keys[number] for number in rank_keys(self.counts, min_count)[0].tolist()]

    def sequences(self) -> Sequences:
        return Sequences(self.ids, self.offsets, self.keys, self.counts, self.ordered)

    def group_ages(self) -> np.ndarray:
        """(groups,) float32: the age of each group's first event."""
        return np.append(self.ages(), np.float32(0))[self.offsets[:-1]]

    def ages(self) -> np.ndarray:
        """(events,) float32: the share of all events that happened later. Without times, zeros."""
        if self.times is None:
            return np.zeros(len(self.ids), np.float32)
        later = len(self.times) - np.searchsorted(np.sort(self.times), self.times, side="right")
        return (later / len(self.times)).astype(np.float32)
