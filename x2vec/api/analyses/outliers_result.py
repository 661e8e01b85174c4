"""The scores of a space's own keys, or of new inputs."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.analysis.outliers.overlap import Spans
from x2vec.api.analyses.result import Analysed
from x2vec.compute.arrow import from_numpy
from x2vec.core.errors import UsageError
from x2vec.core.results import Hit, Hits
from x2vec.core.tabular import Preview
from x2vec.space.columns import plain_rows
from x2vec.space.queries import checked_k


@dataclass(frozen=True, eq=False, repr=False)
class Outliers(Analysed):
    """A score for each key, higher for the more unusual. NaN is for a key that the method cannot score."""

    method: str
    settings: dict[str, Any]
    threshold: float
    scores: np.ndarray  # (keys,) float64
    _keys: pa.Array
    _columns: pa.Table | None  # `label`, or the `start` and `end` of windows
    _spans: Spans | None
    _own: bool
    notices: list[str] = field(default_factory=list)

    @property
    def keys(self) -> list[str]:
        return self._keys.to_pylist()

    @property
    def flagged(self) -> np.ndarray:
        """For each key, whether its score is above the threshold."""
        return self.scores > self.threshold

    def __len__(self) -> int:
        return len(self.scores)

    def __repr__(self) -> str:
        counts = f"{self.flagged.sum():,} of {len(self):,} above {self.threshold:.4g}"
        return f"<Outliers in {self.space} by {self.method}: {counts}, version {self.version}>"

    def _preview(self) -> Preview:
        return self.top().rows(), len(self)

    def _chosen(self, where: str | None, flagged: bool) -> np.ndarray:
        kept = self.flagged if flagged else np.ones(len(self), bool)
        if where is not None and not self._own:
            raise UsageError("--where filters a space's own keys. --rows filters new rows.")
        if where is not None and (mask := self._loaded.mask(where)) is not None:
            kept &= mask[self._loaded.live_rows]
        return np.flatnonzero(kept)

    def _table(self, rows: np.ndarray) -> pa.Table:
        scores, picks = self.scores[rows], from_numpy(rows)
        known = ~np.isnan(scores)
        columns = [
            self._keys.take(picks),
            from_numpy(scores, known),
            from_numpy(scores > self.threshold, known),
        ]
        more = pa.table([], []) if self._columns is None else self._columns.take(picks)
        return pa.table([*columns, *more.columns], ["key", "score", "outlier", *more.column_names])

    def to_arrow(self, where: str | None = None, flagged: bool = False) -> pa.Table:
        """`key`, `score` and `outlier` in the order of the keys: of all, or of those that are flagged."""
        return self._table(self._chosen(where, flagged))

    def top(self, k: int = 10, where: str | None = None, flagged: bool = False) -> Hits:
        """The k most unusual keys. Of a series, separate events: no two of the windows overlap."""
        rows = self._chosen(where, flagged)
        rows = rows[~np.isnan(self.scores[rows])]
        rows, count = rows[np.argsort(-self.scores[rows], kind="stable")], checked_k(k) or 10
        found = plain_rows(
            self._table(rows[:count] if self._spans is None else self._spans.separate(rows, count))
        )
        hits = [Hit(row.pop("key"), row.pop("score"), row.pop("label", None)) for row in found]
        return Hits(hits, self.space, self.version, self.notices, found)

    def to_dict(
        self, k: int | None = None, where: str | None = None, flagged: bool = False
    ) -> dict[str, Any]:
        """The JSON form: with `k`, the `hits` of `top`; without, the `rows` of `to_arrow`."""
        facts = {
            name: getattr(self, name) for name in ("space", "version", "method", "settings", "threshold")
        }
        facts |= {"scored": len(self), "flagged": int(self.flagged.sum())}
        if k is None:
            return facts | {"rows": plain_rows(self.to_arrow(where, flagged)), "notices": self.notices}
        return facts | self.top(k, where, flagged).to_dict()
