"""Clusters as named groups of keys, which is all that a map needs of them."""

from functools import cached_property

import numpy as np

from x2vec.analysis.base import Analysis, read_only
from x2vec.compute.arrow import to_numpy
from x2vec.core.errors import UsageError, quoted
from x2vec.kinds.base import kind_of

CENTRAL = 5


class Groups(Analysis):
    name, noun = "cluster", "clusters"
    extends_to_added_keys = False

    @property
    def k(self) -> int:
        return self._facts["k"]

    @cached_property
    def assignments(self) -> np.ndarray:
        """int32, aligned with `keys`; -1 for a key that was added since."""
        return read_only(to_numpy(self._columns["cluster"], -1).astype(np.int32))

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.assignments + 1, minlength=self.k + 1)[1:]

    @cached_property
    def _ranked(self) -> list[np.ndarray]:
        """Each cluster's rows, most central first."""
        order = np.lexsort((self._model["remoteness"][self._rows], self.assignments))
        ends = np.bincount(self.assignments + 1, minlength=self.k + 1).cumsum()
        return np.split(self._loaded.live_rows[order], ends[:-1])[1:]

    def central(self, count: int = CENTRAL) -> list[list[str]]:
        """For each cluster, the keys nearest to its mean."""
        return [[self._loaded.key(row) for row in rows[:count].tolist()] for rows in self._ranked]

    def members(self, cluster: int) -> list[str]:
        """The keys of one cluster, most central first."""
        if cluster not in range(self.k):
            raise UsageError(f"There is no cluster {quoted(cluster)}. They run from 0 to {self.k - 1}.")
        return self._loaded.row_keys[self._ranked[int(cluster)]].tolist()

    def _texts(self, rows: np.ndarray) -> list[str]:
        return list(map(self._loaded.display_name, rows.tolist()))

    def names(self, width: int = 24) -> list[str]:
        """A short name for each cluster: its most central label or key, and more while `width` allows.

        The most central words and items are often obscure, so those are named by the commonest in the central
        third. Keys that are mere numbers say nothing, and give way to the cluster's own number.
        """
        names = []
        for cluster, rows in enumerate(self._ranked):
            if kind_of(self._loaded).is_ordered_by_count:
                rows = np.sort(rows[: max(len(rows) // 3, 3)])
            texts = [text for text in dict.fromkeys(self._texts(rows[:3])) if not text.isdecimal()]
            while len(texts) > 1 and len(", ".join(texts)) > width:
                texts.pop()
            names.append(", ".join(texts) or f"cluster {cluster}")
        return names
