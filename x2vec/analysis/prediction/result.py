"""What `predict` returns: a column's values for the keys that lack one, or for new inputs."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import pyarrow as pa

from x2vec.analysis.base import Analysis, Columns, Findings, Record, record_of
from x2vec.analysis.prediction.settings import METHODS, PredictSettings
from x2vec.compute.arrow import from_texts, to_numpy
from x2vec.compute.blas import blas_threads
from x2vec.core import progress
from x2vec.core.errors import UsageError, quoted
from x2vec.core.types import Given, Source
from x2vec.kinds.base import kind_of
from x2vec.kinds.inputs import Inputs
from x2vec.space.loaded import Loaded
from x2vec.storage.manifest import Manifest

if TYPE_CHECKING:
    from x2vec.analysis.prediction.fitting import ColumnModel


class Prediction(Analysis):
    """`report` has the settings that validation chose, and their score on held-out keys.

    It is stored as the column `predicted_COLUMN`. The column itself keeps its missing values.
    """

    name, noun = "predict", "stored prediction"
    methods, arguments_to_store = METHODS, "COLUMN --save"
    extends_to_added_keys = False  # the model is not stored: a column's next value would outdate it

    @classmethod
    def fit(cls, loaded: Loaded, method: str, settings: PredictSettings) -> Findings:
        def wanted_keys(model: ColumnModel) -> Inputs:
            rows = loaded.live_rows[model.wanted].tolist()
            keys, labels = (from_texts(list(map(name, rows))) for name in (loaded.key, loaded.label))
            return Inputs(keys, model.points[model.wanted], labels)

        return _predicted(loaded, method, settings, wanted_keys)

    @classmethod
    def of(cls, loaded: Loaded, method: str | None, sources: Source, vectors: Source, options: Given) -> Self:
        """`run`; or for new inputs, whose reading options are then among the `options`."""
        if sources is None and vectors is None:
            return cls.run(loaded, method, options)
        method, reading = METHODS.choose(method), dict(options)
        own = {name: reading.pop(name) for name in METHODS.options() if name in reading}
        settings = cast(PredictSettings, METHODS.parse(method, own))
        if settings.where is not None:
            raise UsageError("--where chooses among a space's own keys. --rows filters new rows.")
        with progress.recorded_notices() as notices:
            found = _predicted(loaded, method, settings, lambda model: model.read(sources, vectors, reading))
        prediction = cls(loaded, record_of(loaded, method, settings, found, notices))
        prediction.key_type = kind_of(loaded).key_type(sources, loaded.manifest.settings)
        return prediction

    @property
    def column(self) -> str:
        return self._facts["column"]

    @property
    def _stored_name(self) -> str:
        return (
            f"prediction-{zlib.crc32(self.column.lower().encode()):08x}"  # it becomes part of a file's name
        )

    @classmethod
    def stored_name_in(cls, manifest: Manifest) -> str | None:
        """Each column has its own, and this is that of the last to get one."""
        return next((name for name in reversed(manifest.analyses) if name.startswith("prediction-")), None)

    @cached_property
    def _to_store(self) -> Record:
        return Record(self._facts, {"columns": self._arrays["columns"]})

    def published_in(self, loaded: Loaded) -> Self:
        return self  # with its confidence, which is not stored

    @cached_property
    def _table(self) -> pa.Table:
        table = self._model.get("shown", self._arrays["columns"].rename_columns(["key", "prediction"]))
        may_be_older = self.is_stored or "fingerprints" in self._arrays
        return table.take(self._rows[self._rows >= 0]) if may_be_older else table

    @property
    def holds_for_most(self) -> bool:
        return 2 * len(self._table) >= len(self._arrays["columns"])

    def extend(self, new: Inputs) -> Columns:
        raise UsageError(
            f"A prediction keeps no model. Give the new inputs to predict({quoted(self.column)})."
        )

    @property
    def keys(self) -> list[str]:
        return self._table["key"].to_pylist()

    @property
    def values(self) -> list[Any]:
        return self._table["prediction"].to_pylist()

    @property
    def confidence(self) -> np.ndarray | None:
        """For categories, the winner's share of the votes, or its probability. Ridge gives none."""
        return to_numpy(self._table["confidence"]) if "confidence" in self._table.column_names else None

    @property
    def score(self) -> float:
        """On held-out keys: the accuracy for categories, and R² for numbers."""
        return self.report["accuracy" if self.report["values"] == "categories" else "r2"]

    def __len__(self) -> int:
        return len(self._table)

    def __repr__(self) -> str:
        score = f"held-out score {self.score:.3f}"
        return f"<Prediction of {self.column} for {len(self):,} keys by {self.method}: {score}>"

    def to_arrow(self) -> pa.Table:
        """`key`, `prediction` and, if there are any, `confidence` and `label`."""
        return self._table

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"score": self.score}


def _predicted(
    loaded: Loaded, method: str, settings: PredictSettings, read: Callable[[ColumnModel], Inputs]
) -> Findings:
    from x2vec.analysis.prediction.fitting import LastModel

    with blas_threads(settings.threads):
        model = loaded.derived(LastModel).fitted(method, settings)
        for text in model.notices:
            progress.notice(text)
        new = read(model)
        values, shares = model.predictor(new.vectors if len(new.keys) else model.points[:1])
    predicted = pa.array(values[: len(new.keys)])
    shown = {
        "key": new.keys,
        "prediction": predicted if model.levels is None else model.levels.take(predicted),
    }
    if shares is not None:
        shown["confidence"] = pa.array(shares[: len(new.keys)])
    if new.labels is not None and new.labels.null_count < len(new.labels):
        shown["label"] = new.labels
    facts = {"column": model.column, "report": dict(model.report)}
    return Findings(
        {f"predicted_{model.column}": shown["prediction"]}, facts, {"shown": pa.table(shown)}, new.keys
    )
