"""Fitting a model of one column to the keys that have it."""

import numpy as np

from x2vec.analysis.prediction.inputs import WithoutColumn, target
from x2vec.analysis.prediction.settings import METHODS, PredictSettings
from x2vec.analysis.prediction.validation import Labelled, chosen
from x2vec.core.errors import DataError, UsageError, quoted
from x2vec.core.types import Given, Source
from x2vec.kinds.base import kind_of
from x2vec.kinds.extents import Extents
from x2vec.kinds.features.tables import TableModel
from x2vec.kinds.inputs import Inputs
from x2vec.space.loaded import Loaded

_FEWEST = 4


class ColumnModel:
    """`points` has a row for each live key, and `wanted` lists those to predict."""

    def __init__(self, loaded: Loaded, method: str, settings: PredictSettings) -> None:
        self._loaded, self.asked = loaded, (method, settings)
        self.column = column = loaded.column(settings.column)
        if method == "logistic" and settings.values == "numbers":
            raise UsageError("--method logistic is for categories. For numbers, use ridge.")
        known, values, self.levels = target(loaded, column, settings.values)
        if method == "logistic" and self.levels is None:
            raise UsageError(
                f"{quoted(column)} holds numbers. Use --method ridge, or add --values categories."
            )
        self.notices: list[str] = []
        self._others = self._other_columns()
        self.points, usable = loaded.metric.prepare(loaded.vectors), np.ones(len(known), bool)
        if self._others is not None:
            self.points, usable = self._others.embedding.vectors, self._others.has_features
        wanted = ~known if settings.where is None else loaded.passing(settings.where)
        if blind := np.count_nonzero(wanted & ~usable):
            self.notices.append(f"Keys with no other column to go by get no prediction: {blind:,} of them.")
        self.wanted, rows = np.flatnonzero(wanted & usable), np.flatnonzero(known & ~wanted & usable)
        if len(rows) < _FEWEST or np.ptp(values[rows]) == 0:
            distinct = len(np.unique(values[rows]))
            raise DataError(
                f"{quoted(column)} has {distinct:,} different values in the {len(rows):,} keys to learn "
                f"from. It needs 2, in {_FEWEST} keys or more."
            )
        extents = kind_of(loaded).extents(loaded) or Extents.apart(len(known))
        data = Labelled(self.points[rows], values[rows], extents.take(rows))
        choice, scores = chosen(data, METHODS[method].code.trials(data, settings), settings.seed)
        self.predictor = METHODS[method].fit(data, choice, settings)
        holds = "numbers" if self.levels is None else "categories"
        self.report = {"values": holds, "labelled": len(rows), **choice, **scores}

    def _other_columns(self) -> WithoutColumn | None:
        loaded = self._loaded
        if (features := kind_of(loaded).feature_model(loaded)) is None or not features.uses(self.column):
            return None
        others = WithoutColumn(loaded, self.column) if isinstance(features, TableModel) else None
        outcome = (
            "the held-out score is too good" if others is None else "keys are compared by their other columns"
        )
        self.notices.append(f"{quoted(self.column)} went into the vectors of {loaded.name}, so {outcome}.")
        return others

    def read(self, sources: Source, vectors: Source, options: Given) -> Inputs:
        """New inputs, with vectors like the `points`."""
        if self._others is None:
            found = kind_of(self._loaded).new_inputs(self._loaded, sources, vectors, options)
            return found._replace(vectors=self._loaded.metric.prepare(found.vectors))
        if vectors is not None:
            raise UsageError(f"{quoted(self.column)} went into these vectors. Give the new rows themselves.")
        return self._others.read(sources, options)


class LastModel:
    """A version's, so that a service fits it once."""

    def __init__(self, loaded: Loaded) -> None:
        self._loaded = loaded
        self._model: ColumnModel | None = None

    def fitted(self, method: str, settings: PredictSettings) -> ColumnModel:
        if (model := self._model) is None or model.asked != (method, settings):
            model = self._model = ColumnModel(self._loaded, method, settings)
        return model
