"""The rows that filters pass, remembered so that asking again costs no SQL."""

from bisect import bisect
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from x2vec.compute.forking import ForkSafeLock
from x2vec.core.errors import UsageError
from x2vec.space.searcher import Searcher, Selection
from x2vec.storage.version import Version

_MOST_FILTERS, _MOST_BYTES = 256, 2**28


class Passing(NamedTuple):
    mask: np.ndarray
    selection: Selection

    @property
    def bytes(self) -> int:
        return self.mask.nbytes + sum(allowed.bytes for allowed in self.selection if allowed)


class Filters:
    """Those of one version, for any thread. `known` has the newest first."""

    def __init__(self, version: Version, searcher: Searcher) -> None:
        self._version, self._searcher = version, searcher
        self.known: dict[str, Passing] = {}
        self._lock = ForkSafeLock()

    def __getitem__(self, where: str) -> Passing:
        if not isinstance(where, str):
            raise UsageError(f"A filter is text, such as price > 10, not a {type(where).__name__}.")
        return self.known.get(where) or self._remembered(where)

    def _remembered(self, where: str) -> Passing:
        mask = self._version.matching(where)
        found = Passing(mask, self._searcher.select(mask))
        with self._lock:
            newest = list(({where: found} | self.known).items())[:_MOST_FILTERS]
            totals = list(accumulate(passing.bytes for _, passing in newest))
            self.known = dict(newest[: max(bisect(totals, _MOST_BYTES), 1)])
        return found
