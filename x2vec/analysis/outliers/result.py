"""What `Space.outliers` returns: the scores of a space's own keys, or of new inputs."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, BinaryIO, Self

import numpy as np
import pyarrow as pa

from x2vec.analysis.base import Analysis, Columns, Findings, Record, as_used, read_only
from x2vec.analysis.outliers import detection
from x2vec.analysis.outliers.settings import METHODS, OutlierSettings
from x2vec.compute.arrow import to_numpy
from x2vec.core import progress
from x2vec.core.errors import DataError, UsageError
from x2vec.core.results import Hit, Hits
from x2vec.core.settings import Settings
from x2vec.core.tabular import Preview
from x2vec.core.types import Given, Source
from x2vec.kinds.base import kind_of
from x2vec.kinds.extents import Extents
from x2vec.kinds.inputs import Inputs
from x2vec.space.columns import plain_rows
from x2vec.space.loaded import Loaded
from x2vec.space.options import checked_k

if TYPE_CHECKING:
    from x2vec.data.series.arriving import Record as Row

_FEWEST = 3


class Outliers(Analysis):
    """A score for each key, higher for the more unusual. NaN is for a key that the method cannot score."""

    name, noun = "outliers", "threshold for outliers"
    methods = METHODS
    _new: Inputs | None = None  # what is scored, if not the space's own keys

    @classmethod
    def fit(cls, loaded: Loaded, method: str, settings: OutlierSettings) -> Findings:
        if loaded.manifest.size < _FEWEST:
            raise DataError(f"{loaded.name} has too few keys to tell which are unusual.")
        found = detection.detect(loaded, method, settings)
        if not len(known := found.scores[~np.isnan(found.scores)]):
            raise DataError(
                f"All keys of {loaded.name} were added as vectors, so they have no error to score."
            )
        used, threshold = as_used(settings) | found.resolved, settings.threshold
        if threshold is None:
            threshold = float(np.quantile(known, 1 - settings.share))
        else:
            del used["share"], used["threshold"]
        used.pop("threads", None)
        return Findings(
            _as_columns(found.scores, threshold), {"settings": used, "threshold": threshold}, found.model
        )

    def extend(self, new: Inputs) -> Columns:
        return _as_columns(
            detection.score(self._loaded, self.method, self._model, self._settings, new), self.threshold
        )

    @cached_property
    def _settings(self) -> Settings:
        return METHODS.parse(self.method, self.settings)

    def score_new(self, sources: Source, vectors: Source, options: Given) -> Self:
        """New inputs, or their vectors, against this threshold."""
        with progress.recorded_notices() as notices:
            return self._of_inputs(
                kind_of(self._loaded).new_inputs(self._loaded, sources, vectors, options), notices
            )

    def _of_inputs(self, new: Inputs, notices: list[str]) -> Self:
        if new.features is None and "score" not in METHODS[self.method].abilities:
            raise UsageError("A vector alone has no reconstruction error. Give the inputs themselves.")
        columns = pa.table({"key": new.keys, **self.extend(new)})
        scored = type(self)(self._loaded, Record(self._facts | {"notices": notices}, self._arrays))
        scored._new, scored._columns, scored.key_type = new, columns, new.key_type
        return scored

    def watch(
        self, stream: BinaryIO, on_error: Callable[[DataError], None] | None, options: Given
    ) -> Iterator[Self]:
        """Score rows as they arrive. One that cannot be read is reported and passed over."""
        model = kind_of(self._loaded).feature_model(self._loaded)
        if model is None or not model.can_watch:
            raise UsageError(
                f"Only rows of tables and series are scored as they arrive; {self.space} has none."
            )
        arriving, report = (
            model.arriving(stream, options),
            on_error or (lambda error: progress.notice(error.message)),
        )

        def attempt(rows: "list[Row]") -> Iterator[Self]:
            try:
                new = arriving.read(rows)
            except DataError as error:
                if len(rows) > 1:
                    yield from attempt(rows[: len(rows) // 2])
                    yield from attempt(rows[len(rows) // 2 :])
                else:
                    report(error)
                return
            if new is not None:
                yield self._of_inputs(new, [])

        return chain.from_iterable(map(attempt, chain(arriving.records, [[]])))

    @property
    def threshold(self) -> float:
        return self._facts["threshold"]

    @property
    def keys(self) -> list[str]:
        return self._columns["key"].to_pylist()

    @cached_property
    def scores(self) -> np.ndarray:
        """(keys,) float64."""
        return read_only(to_numpy(self._columns["outlier_score"]))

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

    @cached_property
    def _extents(self) -> Extents | None:
        return kind_of(self._loaded).extents(self._loaded) if self._new is None else self._new.extents

    @cached_property
    def _details(self) -> pa.Table | None:
        """Each key's `label`, and the `start` and `end` of windows."""
        if self._new is not None:
            return self._new.when if self._new.labels is None else pa.table([self._new.labels], ["label"])
        names, version = [] if self._extents is None else ["start", "end"], self._loaded.version
        if self._loaded.has_labels:
            names.append("label")
        return (
            version.table([version.view.names[name] for name in names]).rename_columns(names)
            if names
            else None
        )

    def _chosen(self, where: str | None, flagged: bool) -> np.ndarray:
        kept = self.flagged if flagged else np.ones(len(self), bool)
        if where is None:
            return np.flatnonzero(kept)
        if self._new is not None:
            raise UsageError("--where filters a space's own keys. --rows filters new rows.")
        return np.flatnonzero(kept & self._loaded.passing(where))

    def _table(self, rows: np.ndarray) -> pa.Table:
        columns, names = self._columns.columns, ["key", "score", "outlier"]
        if self._details is not None:
            columns, names = columns + self._details.columns, names + self._details.column_names
        return pa.table(columns, names).take(rows)

    def to_arrow(self, where: str | None = None, flagged: bool = False) -> pa.Table:
        """`key`, `score` and `outlier` in the order of the keys: of all, or of those that are flagged."""
        return self._table(self._chosen(where, flagged))

    def top(self, k: int = 10, where: str | None = None, flagged: bool = False) -> Hits:
        """The k most unusual keys. Of a series, separate events: no two of the windows overlap."""
        rows = self._chosen(where, flagged)
        rows = rows[~np.isnan(self.scores[rows])]
        rows, count = rows[np.argsort(-self.scores[rows], kind="stable")], checked_k(k)
        rows = rows[:count] if self._extents is None else self._extents.separate(rows, count)
        found = plain_rows(self._table(rows))
        hits = [Hit(row.pop("key"), row.pop("score"), row.pop("label", None)) for row in found]
        return Hits(hits, self.space, self.version, self.notices, found, self.key_type)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"scored": len(self), "flagged": int(self.flagged.sum())}

    def to_dict(
        self, k: int | None = None, where: str | None = None, flagged: bool = False
    ) -> dict[str, Any]:
        """The JSON form: with `k`, the `hits` of `top`; without, the `rows` of `to_arrow`."""
        if k is None:
            return self.describe() | {"rows": plain_rows(self.to_arrow(where, flagged))}
        return self.describe() | self.top(k, where, flagged).to_dict()


def _as_columns(scores: np.ndarray, threshold: float) -> Columns:
    known = ~np.isnan(scores)
    return {
        "outlier_score": pa.array(scores, mask=~known),
        "outlier": pa.array(scores > threshold, mask=~known),
    }
