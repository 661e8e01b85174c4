"""Seeded data with known answers, as arrays."""

from functools import cache

import numpy as np

GROUPS = 20


def _zipf(random: np.random.Generator, choices: int, size: int | tuple[int, ...]) -> np.ndarray:
    weights = 1 / (np.arange(choices) + 3)
    return random.choice(choices, size, p=weights / weights.sum())


def _raised(latent: np.ndarray, width: int, noise: float | np.ndarray) -> np.ndarray:
    random = np.random.default_rng(width)
    turn = np.linalg.qr(random.normal(size=(width, latent.shape[1])))[0].T.astype(np.float32)
    blur = random.standard_normal((len(latent), width), np.float32) * (noise / np.sqrt(width))
    return (latent.astype(np.float32) @ turn + blur).astype(np.float32)


@cache
def blobs(rows: int, width: int, groups: int = GROUPS, latent: int = 12) -> tuple[np.ndarray, np.ndarray]:
    """Points in stretched groups that touch, and the group of each: -1 for one in a hundred, an outlier."""
    random = np.random.default_rng(rows)
    centres, spreads = random.normal(0, 1.3, (groups, latent)), random.uniform(0.5, 1.3, (groups, latent))
    labels, odd = random.integers(groups, size=rows), random.random(rows) < 0.01
    scale = np.where(odd, 1.8, 1)[:, None]
    points = centres[labels] + random.normal(size=(rows, latent)) * spreads[labels] * scale
    return _raised(points, width, 1.5 * scale), np.where(odd, -1, labels)


@cache
def roll(rows: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """A Swiss roll, and its unrolled coordinates."""
    random = np.random.default_rng(rows)
    turn, height = np.pi * np.sqrt(random.uniform(2.25, 16, rows)), random.uniform(0, 15, rows)
    points = np.column_stack([turn * np.cos(turn), height, turn * np.sin(turn)])
    return _raised(points, width, 0.1), np.column_stack([turn**2, height])


@cache
def spellings(side: int) -> np.ndarray:
    """A square of words: each row has a stem, and each column an ending."""
    random = np.random.default_rng(side)
    syllables = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
    parts = random.permutation([first + second for first in syllables for second in syllables])
    return np.char.add(parts[:side, None], parts[side : 2 * side])


def text(tokens: int, side: int, seed: int = 0) -> np.ndarray:
    """Phrases of eight words that keep to a row and a column of `spellings`, among common words."""
    random, shape = np.random.default_rng(seed), (tokens // 8, 8)
    rows, columns = _zipf(random, side, (2, shape[0], 1))
    kind, other = random.random(shape), _zipf(random, side, (2, *shape))
    rows = np.where(kind < 0.4, rows, other[0])
    return spellings(side)[rows, np.where((kind > 0.25) & (kind < 0.65), columns, other[1])].ravel()


def analogies(side: int) -> np.ndarray:
    """(n, 4) words: the corners of rectangles in the commoner quarter of `spellings`."""
    random = np.random.default_rng(1)
    rows, columns = random.random((2, 1000, side // 2)).argsort(axis=2)[..., :2]
    return spellings(side)[rows[:, [0, 0, 1, 1]], columns[:, [0, 1, 0, 1]]]


@cache
def bags(rows: int, length: int, choices: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """(rows, length) numbers, and the group of each row. Number n belongs to group n % GROUPS.

    A row draws from its own group, more often the shorter it is, and otherwise from anywhere.
    """
    random = np.random.default_rng([rows, seed])
    groups, shape = random.integers(GROUPS, size=rows), (rows, length)
    own = random.random(shape) < min(1.3 / np.sqrt(length), 0.6)
    drawn = np.where(own, groups[:, None], random.integers(GROUPS, size=shape))
    return _zipf(random, choices // GROUPS, shape) * GROUPS + drawn, groups


def edges(nodes: int, degree: int) -> np.ndarray:
    """(m, 2) ends. Node n belongs to group n % GROUPS, as do half of its neighbours."""
    random = np.random.default_rng(nodes)
    first = np.arange(nodes).repeat(degree // 2)
    second = random.integers(nodes, size=len(first))
    second = np.where(random.random(len(first)) < 0.5, second - second % GROUPS + first % GROUPS, second)
    return np.unique(np.sort(np.column_stack([first, second])[first != second]), axis=0)


@cache
def series(readings: int) -> tuple[np.ndarray, np.ndarray]:
    """A noisy wave that changes between four periods, and the period at each reading."""
    random = np.random.default_rng(readings)
    regimes = random.integers(4, size=readings // 250 + 1).repeat(250)[:readings]
    phase = np.cumsum(2 * np.pi / np.array([11, 17, 26, 40])[regimes])
    return np.sin(phase) + random.normal(0, 0.8, readings), regimes


def scene(side: int) -> tuple[np.ndarray, np.ndarray]:
    """A noisy grey picture of four regions, and the region of each pixel."""
    down, across = np.mgrid[:side, :side] / side
    regions = 2 * (down > 0.5 + 0.15 * np.sin(7 * across)) + (across > 0.3 + 0.4 * down)
    noise = np.random.default_rng(side).normal(0, 6, regions.shape)
    return (30 + 60 * regions + noise).clip(0, 255).astype(np.uint8), regions
