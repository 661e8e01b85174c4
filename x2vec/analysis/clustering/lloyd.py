"""k-means on arrays: greedy seeding, Lloyd's passes, and swaps that leave poor local optima."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from x2vec.analysis.clustering.distances import Nearest, PackedPoints, Totals
from x2vec.analysis.clustering.geometry import sample
from x2vec.compute.threads import in_threads
from x2vec.core.metric import unit
from x2vec.core.progress import Task

# Up to this many points, passes go on until nothing moves. Above it they stop at a relative gain.
_SMALL = 8192
_TOLERANCE = 1e-3
# Few points move in a pass, and those lie near a border. So between full passes, the share with the
# narrowest margins is revisited alone.
_BORDER_SHARE, _BORDER_PASSES = 0.2, 4
_OVERSHOOT = 0.8
# Points for each cluster, in the samples for seeding, for finding splits and for the first passes.
_SEEDING, _HALVING, _ROUGH = 16, 64, 64
_SWAP_CANDIDATES, _MOST_SWAP_ROUNDS = 16, 30
_HALVING_PASSES, _MOST_REGROUPED = 5, 2048
_RESTART_WORK = 1e8


class Partition(NamedTuple):
    centres: np.ndarray  # (k, dim) float32; fewer than asked if there are too few distinct points
    nearest: Nearest  # of each point, among the centres
    cost: float


def _draw(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    running = weights.cumsum(dtype=np.float64)
    return running.searchsorted(rng.random(count) * running[-1], "right").clip(max=len(weights) - 1)


def _seeds(packed: PackedPoints, k: int, share: float, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007). Once all points are taken, the first repeats.

    The packed holds a `share` of the points. What a candidate gains on itself does not recur in the rest, and
    counting it in full would spend centres on lone points.
    """
    chosen = np.full(k, packed.picks[rng.integers(len(packed))])
    costs = packed.costs(packed.points[chosen[:1]])[0]
    tries = 4 if k < 16 else 8
    for at in range(1, k):
        if not costs.any():
            break
        drawn = _draw(costs, tries, rng)
        candidates = packed.picks[drawn]
        after = np.minimum(packed.costs(packed.points[candidates]), costs)
        best = (after.sum(axis=1) + (1 - share) * costs[drawn]).argmin()
        chosen[at], costs = candidates[best], after[best]
    return packed.points[chosen]


def _centres(packed: PackedPoints, totals: Totals, old: np.ndarray) -> np.ndarray:
    """The best centre of each cluster. One that has none, being empty or balanced around 0, stays."""
    if packed.manhattan:
        order = packed.picks[totals.labels[packed.picks].argsort(kind="stable")]
        groups = np.split(order, totals.sizes.cumsum()[:-1])

        def median(cluster: int) -> np.ndarray:
            if not (size := len(groups[cluster])):
                return old[cluster]
            columns = np.ascontiguousarray(packed.points[groups[cluster]].T)
            columns.sort()
            return (columns[:, size // 2] + columns[:, (size - 1) // 2]) / 2

        clusters = range(len(old))
        large = len(packed) > _SMALL
        return np.array(
            list(in_threads(median, clusters, packed.threads) if large else map(median, clusters))
        )
    centres, known = totals.means(), totals.sizes > 0
    if packed.distance == "cosine":
        centres = unit(centres)
        known &= centres.any(axis=1)
    return np.where(known[:, None], centres, old).astype(np.float32)


def _beyond(centres: np.ndarray, old: np.ndarray, distance: str | None) -> np.ndarray:
    """Centres drift the same way for many passes, and get there sooner by overshooting each step."""
    ahead = centres + _OVERSHOOT * (centres - old)
    return unit(ahead) if distance == "cosine" else ahead


def _descend(
    packed: PackedPoints, centres: np.ndarray, iterations: int, tolerance: float, task: Task
) -> Partition:
    totals, previous = Totals(packed.points, len(centres)), np.inf
    for done in range(iterations + 1):
        found = packed.nearest(centres)
        cost = float(found.best.sum(dtype=np.float64))
        task.advance()
        if done == iterations or previous - cost <= tolerance * cost:
            break
        if not totals.move(packed.picks, found.labels):
            break
        centres, previous = _centres(packed, totals, centres), cost
        if len(packed) > _SMALL and not packed.manhattan and done:
            count = int(len(packed) * _BORDER_SHARE)
            border = packed.subset(np.sort((found.second - found.best).argpartition(count)[:count]))
            for _ in range(_BORDER_PASSES):
                if not totals.move(border.picks, border.nearest(centres).labels):
                    break
                centres = _beyond(_centres(packed, totals, centres), centres, packed.distance)
            centres = _centres(packed, totals, centres)
    return Partition(centres, found, cost)


def _swapped(packed: PackedPoints, partition: Partition, rng: np.random.Generator) -> np.ndarray | None:
    """The centres with the least missed ones moved to where they gain more; None if there is no such move.

    After LocalSearch++ (Lattanzi and Sohler 2019). It also finds small, far groups that a sample missed.
    """
    centres, (labels, best, second), cost = partition
    if cost == 0 or len(centres) == 1:
        return None
    losses = np.bincount(labels, second - best, len(centres))
    candidates = packed.points[packed.picks[_draw(best, _SWAP_CANDIDATES, rng)]]
    gains = packed.costs(candidates)
    np.maximum(np.subtract(best, gains, out=gains), 0, out=gains)
    centres, swaps = centres.copy(), 0
    for idle in losses.argsort()[:_SWAP_CANDIDATES]:
        totals = gains.sum(axis=1)
        winner = totals.argmax()
        # Lloyd's passes will add to the gain and make up for some of the loss, so a near miss is tried too.
        if totals[winner] <= losses[idle] * (1 if swaps or len(packed) > _SMALL else 0.5):
            break
        centres[idle], swaps = candidates[winner], swaps + 1
        np.maximum(np.subtract(gains, gains[winner].copy(), out=gains), 0, out=gains)
    return centres if swaps else None


def _halves(steps: np.ndarray, labels: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster cut in two by 2-means, from its points' steps off its centre: (k, 2) sizes and means."""
    halves, everything = Totals(steps, 2 * k), np.arange(len(steps))
    across, middles = np.zeros((k, steps.shape[1]), np.float32), np.zeros(k)
    across[labels] = steps
    for _ in range(_HALVING_PASSES):
        halves.move(everything, 2 * labels + (np.vecdot(steps, across[labels]) > middles[labels]))
        means = halves.means().reshape(k, 2, -1)
        across = unit(means[:, 1] - means[:, 0]).astype(np.float32)
        middles = np.vecdot(means.mean(axis=1), across)
    return halves.sizes.reshape(k, 2), means


def _regrouped(packed: PackedPoints, partition: Partition, rng: np.random.Generator) -> np.ndarray | None:
    """The centres with close pairs merged and as many clusters split, where that gains; or else None.

    Where groups touch, no single point is a good enough centre for `_swapped` to see this. Merging two
    clusters, or splitting one, changes the cost by Ward's n m / (n + m) times the cost between the means.
    """
    centres, k = partition.centres.copy(), len(partition.centres)
    if packed.manhattan or not 2 < k <= _MOST_REGROUPED:
        return None
    places = sample(len(packed), max(_SMALL // 2, _HALVING * k), rng)
    labels = partition.nearest.labels[places]
    sizes, means = _halves(packed.points[packed.picks[places]] - centres[labels], labels, k)
    whole = sizes.sum(axis=1) + 1e-9
    gains = sizes.prod(axis=1) / whole * np.square(means[:, 1] - means[:, 0]).sum(axis=1)
    losses = PackedPoints(centres, threads=packed.threads).costs(centres) / (1 / whole + 1 / whole[:, None])
    np.fill_diagonal(losses, np.inf)
    partners, losses = losses.argmin(axis=1), losses.min(axis=1)
    used: set[int] = set()
    for split in (-gains).argsort().tolist():
        if split in used:
            continue
        pairs = ((a, int(partners[a])) for a in np.flatnonzero(losses < gains[split]).tolist())
        free = [pair for pair in pairs if used.isdisjoint(pair) and split not in pair]
        if not free:
            break
        a, b = min(free, key=lambda pair: losses[pair[0]])
        centres[b] += (centres[a] - centres[b]) * (whole[a] / (whole[a] + whole[b]))
        centres[[a, split]] = centres[split] + means[split]
        used |= {a, b, split}
    if not used:
        return None
    return unit(centres) if packed.distance == "cosine" else centres


def _settled(
    packed: PackedPoints,
    centres: np.ndarray,
    moves: Sequence[Callable[..., np.ndarray | None]],
    iterations: int,
    tolerance: float,
    rng: np.random.Generator,
    task: Task,
) -> Partition:
    """Descend, and make each kind of move for as long as descending from there ends lower."""
    best = _descend(packed, centres, iterations, tolerance, task)
    for move in moves:
        for _ in range(max(_MOST_SWAP_ROUNDS, len(centres))):
            if (moved := move(packed, best, rng)) is None:
                break
            tried, before = _descend(packed, moved, iterations, tolerance, task), best.cost
            best = tried if tried.cost < before else best
            if best.cost >= before * (1 - tolerance):
                break
    return best


def _start(packed: PackedPoints, k: int, iterations: int, rng: np.random.Generator, task: Task) -> Partition:
    def some(most: int) -> PackedPoints:
        return packed if len(packed) <= most else packed.subset(sample(len(packed), most, rng))

    tolerance = _TOLERANCE if len(packed) > _SMALL else 0
    seeding = some(max(_SMALL // 2, min(_SEEDING * k, 4 * _SMALL), 8 * k))  # a pass over it for each seed
    centres = _seeds(seeding, k, len(seeding) / len(packed), rng)
    if len(packed) <= 2 * (rough := max(_SMALL, _ROUGH * k)):
        return _settled(packed, centres, (_regrouped, _swapped), iterations, tolerance, rng, task)
    centres = _settled(some(rough), centres, (_regrouped,), iterations, 10 * _TOLERANCE, rng, task).centres
    return _settled(packed, centres, (_swapped,), iterations, tolerance, rng, task)


def partition(
    packed: PackedPoints,
    k: int,
    seed: int = 0,
    restarts: int | None = None,
    iterations: int = 300,
    task: Task | None = None,
) -> Partition:
    """The best of some starts: of means, of unit means under cosine, or of medians under Manhattan.

    The result does not depend on the number of threads. `task` counts passes.
    """
    if restarts is None:
        restarts = int(np.clip(_RESTART_WORK / (len(packed) * (k + 8) * (packed.points.shape[1] + 8)), 1, 4))
    rng, k = np.random.default_rng(seed), min(k, len(packed))
    starts = (_start(packed, k, iterations, rng, task or Task()) for _ in range(restarts))
    best = min(starts, key=lambda found: found.cost)
    used = np.bincount(best.nearest.labels, minlength=k) > 0
    if used.all():
        return best
    return Partition(best.centres[used], packed.nearest(best.centres[used]), best.cost)
