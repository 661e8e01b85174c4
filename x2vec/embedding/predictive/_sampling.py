"""The random part of an epoch: subsampling, windows and negatives. The update kernels draw nothing."""

from typing import NamedTuple

import numpy as np

from x2vec.compute.jit import inline, kernel
from x2vec.compute.random import advance, below, seeded


class Windows(NamedTuple):
    """Window `i` is `tokens[starts[i] : stops[i]]`, around the centre `tokens[first + i]`."""

    tokens: np.ndarray  # int32
    first: int
    starts: np.ndarray  # (windows,) int32
    stops: np.ndarray  # (windows,) int32


def keep_thresholds(counts: np.ndarray, subsample: float) -> np.ndarray:
    """Each key's chance of surviving subsampling, by word2vec's rule, in units of 2**-32 (int64)."""
    ratio = subsample * counts.sum() / np.maximum(counts, 1) if subsample else np.ones(len(counts))
    return (np.minimum(1, np.sqrt(ratio) + ratio) * 2**32).astype(np.int64)


def alias_table(weights: np.ndarray) -> np.ndarray:
    """Walker's alias table for drawing keys in proportion to `weights`: (keys, 2) uint32, for `draw`."""
    table = np.empty((len(weights), 2), np.uint32)
    _fill_aliases(weights * (len(weights) / weights.sum()), table)
    return table


@kernel
def _fill_aliases(mass: np.ndarray, table: np.ndarray) -> None:
    """Top up each slot that holds less than one unit of mass from a slot that holds more."""
    n = len(mass)
    for key in range(n):
        table[key, 0], table[key, 1] = 0, key
    donor = 0
    for key in range(n):
        needy = key
        while mass[needy] < 1 and needy <= key:
            while donor < n and mass[donor] < 1:
                donor += 1
            if donor == n:  # only rounding error is left
                return
            table[needy, 0], table[needy, 1] = mass[needy] * 2.0**32, donor
            mass[donor] -= 1 - mass[needy]
            needy = donor


@inline
def draw(table: np.ndarray, state: np.uint64) -> np.int64:
    """A key from a `alias_table`. It reads the state after `state` too, so advance twice between draws."""
    slot = below(state, len(table))
    return slot if advance(state) >> np.uint64(32) < table[slot, 0] else np.int64(table[slot, 1])


@kernel
def draw_negatives(table: np.ndarray, seed: int, lag: int, uses: int, out: np.ndarray) -> None:
    """Fill the rows of `out` with negative samples. Each row is used `uses` times, `lag` rows apart."""
    state, size = seeded(seed), lag * out.shape[1]
    flat = out.reshape(-1)
    for run, start in enumerate(range(0, len(flat), size)):
        fresh = run % uses == 0
        for i in range(start, min(start + size, len(flat))):
            if fresh:
                state = advance(advance(state))
                flat[np.uint64(i)] = draw(table, state)
            else:
                flat[np.uint64(i)] = flat[np.uint64(i - size)]


@kernel
def shuffle_within(ids: np.ndarray, offsets: np.ndarray, seed: int) -> None:
    """Reorder each sequence at random, in place."""
    state = seeded(seed)
    for s in range(len(offsets) - 1):
        for i in range(offsets[s] + 1, offsets[s + 1]):
            state = advance(state)
            j = offsets[s] + below(state, i - offsets[s] + 1)
            ids[i], ids[j] = ids[j], ids[i]


def draw_windows(
    ids: np.ndarray, offsets: np.ndarray, span: slice, keep: np.ndarray, window: int, seed: int
) -> Windows:
    """The windows centred on the tokens of `span` that survive subsampling, each of a random reach.

    Windows reach past the ends of the span, so a sequence is the same however it is cut into spans.
    """
    size = span.stop - span.start
    tokens = np.empty(size + 2 * window + 1, np.int32)
    starts, stops = np.empty(size, np.int32), np.empty(size, np.int32)
    sequence = int(offsets.searchsorted(span.start, "right")) - 1
    first, count, used = _fill_windows(
        ids, offsets, sequence, span.start, span.stop, keep, window, seed, tokens, starts, stops
    )
    return Windows(tokens[:used], first, starts[:count], stops[:count])


def draw_basket_windows(
    ids: np.ndarray, offsets: np.ndarray, span: slice, keep: np.ndarray, window: int, seed: int
) -> Windows:
    """`draw_windows` for a span of whole baskets, each in a new random order."""
    first, last = offsets.searchsorted([span.start, span.stop])
    items, bounds = ids[span].copy(), offsets[first : last + 1] - span.start
    shuffle_within(items, bounds, seed + span.stop)
    return draw_windows(items, bounds, slice(0, len(items)), keep, window, seed + span.start)


@inline
def _survives(ids: np.ndarray, position: int, keep: np.ndarray, salt: int) -> bool:
    # A hash of the position, so that neighbouring spans agree about the tokens they share.
    return np.int64(seeded(salt + position) >> np.uint64(32)) < keep[np.uint32(ids[position])]


@kernel
def _fill_windows(
    ids: np.ndarray,
    offsets: np.ndarray,
    sequence: int,
    start: int,
    stop: int,
    keep: np.ndarray,
    window: int,
    seed: int,
    tokens: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
) -> tuple[int, int, int]:
    salt = np.int64(seeded(seed) >> np.uint64(2))
    state = seeded(salt - start)
    position, first = start, 0
    while position > offsets[sequence] and first < window:
        position -= 1
        first += _survives(ids, position, keep, salt)
    used = count = 0
    while position < stop:
        opening, end = used, offsets[sequence + 1]
        for p in range(position, min(end, stop)):
            tokens[np.uint64(used)] = ids[np.uint64(p)]
            used += _survives(ids, p, keep, salt)
        centres_end, position = used, min(end, stop)
        while position < end and used < centres_end + window:
            tokens[used] = ids[position]
            used += _survives(ids, position, keep, salt)
            position += 1
        for centre in range(first + count, centres_end):
            state = advance(state)
            reach = 1 + below(state, window)
            starts[count], stops[count] = max(opening, centre - reach), min(used, centre + reach + 1)
            count += 1
        sequence += 1
    return first, count, used
