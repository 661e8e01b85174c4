"""Baskets or sessions with their times and customers: what is read, kept, split and learnt from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from x2vec.compute.threads import row_spans
from x2vec.data.events import pieces
from x2vec.data.events.pieces import joined, joined_columns, looked_up, pieces_of
from x2vec.data.sequences import Sequences, rank_keys


@dataclass(frozen=True)
class Events:
    """Group `g`, a basket or a session, holds the items `ids[offsets[g] : offsets[g + 1]]`.

    Groups follow the time of their first event, and may be empty. A basket holds an item once, and all its
    events have one time. A session's events follow time. Long arrays are on disk: see `pieces`.
    """

    ids: np.ndarray  # (events,) int32 positions in `keys`
    offsets: np.ndarray  # (groups + 1,) int64
    keys: list[str]
    ordered: bool = False  # true for sessions
    times: np.ndarray | None = None  # (events,) float64 seconds since 1970
    names: pa.Array | None = None  # (groups,) the basket or session ids, as text
    users: pa.Array | None = None  # (groups,) the customers' ids, as text or null
    updates: np.ndarray | None = None  # (groups,) int32: the version of the update that sent each, or 0
    split_by_user: bool = True  # false in older stores, where two users' sessions with one id are one

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def spans(self) -> Iterator[tuple[slice, slice]]:
        """Pieces of whole groups: the groups, and their events."""
        for groups in row_spans(self.offsets, pieces.piece_size()):
            yield groups, slice(int(self.offsets[groups.start]), int(self.offsets[groups.stop]))

    def bounds(self, groups: slice) -> np.ndarray:
        """The offsets of `groups` within their own events."""
        return self.offsets[groups.start : groups.stop + 1] - self.offsets[groups.start]

    @cached_property
    def lengths(self) -> np.ndarray:
        return joined((np.diff(self.bounds(groups)) for groups in pieces_of(len(self))), np.int32)

    def per_event(self, values: np.ndarray) -> np.ndarray:
        """(events,) from (groups,): each event gets its group's value."""
        return joined((values[span].repeat(self.lengths[span]) for span, _ in self.spans()), values.dtype)

    @property
    def owners(self) -> np.ndarray:
        """(events,) int32: the group of each event."""
        return self.per_event(np.arange(len(self), dtype=np.int32))

    @cached_property
    def counts(self) -> np.ndarray:
        counts = np.zeros(len(self.keys), np.int64)
        for places in pieces_of(len(self.ids)):
            np.add.at(counts, self.ids[places], 1)
        return counts

    def totals(self, weigh: Callable[[slice, slice], np.ndarray], of_groups: bool = False) -> np.ndarray:
        """For each item, the summed weights of its events, which `weigh` gives for each of `spans`.

        With `of_groups`, it gives one weight for all the events of a group.
        """
        totals = np.zeros(len(self.keys))
        for groups, places in self.spans():
            weights = weigh(groups, places).astype(float, copy=False)
            np.add.at(
                totals, self.ids[places], weights.repeat(self.lengths[groups]) if of_groups else weights
            )
        return totals

    def group(self, number: int) -> np.ndarray:
        return self.ids[self.offsets[number] : self.offsets[number + 1]]

    def where(self, kept: np.ndarray) -> Self:
        """The same groups, with only the events marked in `kept` (events,)."""
        if kept.all():
            return self

        def cut(groups: slice, places: slice) -> tuple[np.ndarray | None, ...]:
            own, before = kept[places], np.zeros(places.stop - places.start + 1, np.int32)
            np.cumsum(own, out=before[1:])
            times = None if self.times is None else self.times[places][own]
            return self.ids[places][own], np.diff(before[self.bounds(groups)]), times

        ids, lengths, times = joined_columns(cut(*span) for span in self.spans())
        return replace(self, ids=ids, offsets=pieces.offsets_of(lengths), times=times)

    def only(self, groups: np.ndarray) -> Self:
        """These groups in this order, without their names and customers."""
        lengths = looked_up(self.lengths, groups)
        offsets = pieces.offsets_of(lengths)

        def gathered(span: slice) -> tuple[np.ndarray | None, ...]:
            places = pieces.runs(self.offsets[groups[span]], lengths[span])
            return self.ids.take(places), None if self.times is None else self.times.take(places)

        ids, times = joined_columns(map(gathered, row_spans(offsets, pieces.piece_size()) or [slice(0, 0)]))
        return replace(self, ids=ids, offsets=offsets, times=times, names=None, users=None, updates=None)

    def groups(self, groups: np.ndarray) -> Self:
        """`only`, with their names, customers and updates."""
        names, users = (
            None if ids is None else pieces.texts_at(ids, groups) for ids in (self.names, self.users)
        )
        updates = None if self.updates is None else looked_up(self.updates, groups)
        return replace(self.only(groups), names=names, users=users, updates=updates)

    def sent_by(self, update: int) -> Self:
        return replace(self, updates=np.full(len(self), update, np.int32))

    def positions_in(self, keys: list[str]) -> np.ndarray:
        """(len(self.keys),) int32: the position of each of our keys in `keys`, or -1."""
        position = {key: number for number, key in enumerate(keys)}
        return np.fromiter((position.get(key, -1) for key in self.keys), np.int32, len(self.keys))

    def over(self, keys: list[str]) -> Self:
        """The events of the items in `keys`, numbered by their positions there."""
        if keys[: len(self.keys)] == self.keys:
            return self if len(keys) == len(self.keys) else replace(self, keys=keys)
        positions = self.positions_in(keys)
        known = self if positions.min() >= 0 else self.where(looked_up(positions >= 0, self.ids))
        return replace(known, ids=looked_up(positions, known.ids), keys=keys)

    def without_unsold(self) -> Self:
        """Without the keys that have no event."""
        return self.over([key for key, count in zip(self.keys, self.counts.tolist(), strict=True) if count])

    def frequent_keys(self, min_count: int) -> list[str]:
        """The items with at least `min_count` events, by falling count."""
        return [self.keys[number] for number in rank_keys(self.counts, min_count)[0].tolist()]

    def sequences(self) -> Sequences:
        return Sequences(self.ids, self.offsets, self.keys, self.counts, self.ordered)

    def ages_at(self, places: np.ndarray) -> np.ndarray:
        """The ages of the events where groups start. An empty group has the age of the next event."""
        last = len(self.ids) - 1
        return joined((self.ages[np.minimum(places[span], last)] for span in pieces_of(len(places))), "f4")

    @cached_property
    def ages(self) -> np.ndarray:
        """(events,) float32: the share of all events that happened later. Without times, zeros."""
        if (times := self.times) is None:
            return pieces.zeros(len(self.ids), np.float32)
        if not pieces.is_sorted(in_order := times):
            in_order = pieces.converted(times, float)
            in_order.sort()

        def aged(own: np.ndarray) -> np.ndarray:
            new = np.flatnonzero(np.diff(own, prepend=np.inf))
            order, later = own[new].argsort(), np.empty(len(new))  # a search in order stays in the cache
            later[order] = len(times) - in_order.searchsorted(own[new[order]], "right")
            return (later / len(times)).repeat(np.diff(new, append=len(own)))

        return joined((aged(times[span]) for span in pieces_of(len(times))), np.float32)
