"""Searching for the number of clusters."""

import math
from collections.abc import Callable
from typing import Any

from x2vec.analysis.clustering.settings import CountSettings
from x2vec.core import progress

Curve = list[dict[str, Any]]

_MOST = 50
_GROWTH = 1.2


def largest_k(settings: CountSettings, count: int) -> int:
    """The most clusters to consider for `count` points. Many tiny ones would flatter every criterion."""
    if settings.max_k:
        return max(min(settings.max_k, count - 1), 1)
    return max(min(_MOST, count // 2, math.ceil(2 * math.sqrt(count))), 1)


def search(
    most: int,
    measure: Callable[[int], dict[str, Any]],
    choose: Callable[[Curve], int],
    patience: int | None = None,
) -> tuple[int, Curve]:
    """Measure k from 1 in growing steps, then close in on the choice. Returns it and the rows, by k.

    With `patience`, the climb ends once the choice lies that many steps behind.
    """
    rows: dict[int, dict[str, Any]] = {}
    with progress.task("Choosing k", None, "tries") as task:

        def consider(k: int) -> int:
            rows[k] = {"k": k, **measure(k)}
            task.advance()
            return choose([rows[each] for each in sorted(rows)])

        k = best = consider(1)
        while k < most and (patience is None or sum(each > best for each in rows) < patience):
            k = min(max(k + 1, int(k * _GROWTH)), most)
            best = consider(k)
        while True:
            below = max((each for each in rows if each < best), default=best)
            above = min((each for each in rows if each > best), default=best)
            farther = below if best - below > above - best else above
            if abs(farther - best) < 2:
                break
            best = consider((farther + best) // 2)
    if best == most >= _MOST:
        progress.notice(f"The best k is {most}, the largest that was tried. --max-k tries more.")
    return best, [rows[each] for each in sorted(rows)]
