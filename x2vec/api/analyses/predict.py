"""Filling in a column, for the keys that lack it or for new inputs."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from x2vec.analysis.methods import parse_method
from x2vec.analysis.prediction.settings import METHODS
from x2vec.analysis.prediction.validation import Labelled, Predictor, chosen
from x2vec.api.analyses import predict_inputs as inputs
from x2vec.api.analyses.keeping import store_result
from x2vec.api.analyses.result import Analysed
from x2vec.api.kinds.features import Inputs, own_spans
from x2vec.compute.arrow import from_numpy, from_texts, to_numpy
from x2vec.compute.blas import blas_threads
from x2vec.core import progress
from x2vec.core.errors import DataError, UsageError, quoted
from x2vec.core.lazy import load
from x2vec.space.columns import plain_rows
from x2vec.space.loaded import Loaded

if TYPE_CHECKING:
    from x2vec.storage.folder import SpaceFolder

_FEWEST = 4


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Analysed):
    """`report` has the settings that validation chose, and their score on held-out keys."""

    column: str
    method: str
    report: dict[str, Any]
    _table: pa.Table
    notices: list[str]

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

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, which the CLI prints."""
        facts = {"space": self._loaded.name, "version": self._loaded.manifest.version}
        facts |= {name: getattr(self, name) for name in ("column", "method", "score", "report")}
        return facts | {"rows": plain_rows(self._table), "notices": self.notices}


class _Model(NamedTuple):
    sight: inputs.Sight
    levels: pa.Array | None
    wanted: np.ndarray  # the live keys to predict
    predictor: Predictor
    report: dict[str, Any]
    notices: list[str]


def _fit(loaded: Loaded, column: str, method: str, where: str | None, settings: Any) -> _Model:
    if method == "logistic" and settings.values == "numbers":
        raise UsageError("--method logistic is for categories. For numbers, use ridge.")
    known, values, levels = inputs.target(loaded, column, settings.values)
    if method == "logistic" and levels is None:
        raise UsageError(f"{quoted(column)} holds numbers. Use --method ridge, or add --values categories.")
    sight, notices = inputs.stored_vectors(loaded), []
    if inputs.went_into_vectors(loaded, column):
        outcome = "the held-out score is too good"
        if loaded.manifest.kind == "table":
            sight, outcome = inputs.without_column(loaded, column), "keys are compared by their other columns"
        notices.append(f"{quoted(column)} went into the vectors of {loaded.name}, so {outcome}.")
    mask = loaded.mask(where)
    wanted = ~known if where is None or mask is None else mask[loaded.live_rows]
    if blind := np.count_nonzero(wanted & np.logical_not(sight.usable)):
        notices.append(f"Keys with no other column to go by get no prediction: {blind:,} of them.")
    rows = np.flatnonzero(known & ~wanted & sight.usable)
    if len(rows) < _FEWEST or np.ptp(values[rows]) == 0:
        raise DataError(
            f"{quoted(column)} has {len(np.unique(values[rows])):,} different values in the {len(rows):,} "
            f"keys to learn from. It needs 2, in {_FEWEST} keys or more."
        )
    data = Labelled(sight.points[rows], values[rows], own_spans(loaded).take(rows))
    module = load(f"analysis.prediction.{method}")
    choice, scores = chosen(data, module.trials(data, settings), settings.seed)
    report = {
        "values": "numbers" if levels is None else "categories",
        "labelled": len(rows),
        **choice,
        **scores,
    }
    return _Model(
        sight,
        levels,
        np.flatnonzero(wanted & sight.usable),
        module.fit(data, choice, settings),
        report,
        notices,
    )


def predict(
    loaded: Loaded, column: str, sources: Any, vectors: Any, options: Mapping[str, Any]
) -> Prediction:
    """The last model is kept with the version, so that a service fits it once."""
    options = dict(options)
    method, where = options.pop("method", None) or "neighbours", options.pop("where", None)
    names = {name for model in METHODS.values() for name in model.model_fields}
    own = sources is None and vectors is None
    reading = {} if own else {name: value for name, value in options.items() if name not in names}
    settings = parse_method(
        METHODS, method, {name: options[name] for name in options.keys() - reading.keys()}
    )
    column = loaded.column(column)
    if where is not None and not own:
        raise UsageError("--where chooses among a space's own keys. --rows filters new rows.")
    with progress.recorded_notices() as notices, blas_threads(settings.threads):
        asked, model = loaded.cache.get("predictor", (None, None))
        if asked != (column, method, where, settings):
            model = _fit(loaded, column, method, where, settings)
            loaded.cache["predictor"] = (column, method, where, settings), model
        for text in model.notices:
            progress.notice(text)
        new = _of_keys(loaded, model) if own else model.sight.of_new(sources, vectors, reading)
        values, shares = model.predictor(new.vectors if len(new.vectors) else model.sight.points[:1])
    columns = {"key": new.keys, "prediction": from_numpy(values[: len(new.keys)])}
    if model.levels is not None:
        columns["prediction"] = model.levels.take(columns["prediction"])
    if shares is not None:
        columns["confidence"] = from_numpy(shares[: len(new.keys)])
    if new.labels is not None and new.labels.null_count < len(new.labels):
        columns["label"] = new.labels
    table = pa.table(list(columns.values()), list(columns))
    return Prediction(loaded, column, method, dict(model.report), table, notices)


def _of_keys(loaded: Loaded, model: _Model) -> Inputs:
    rows = loaded.live_rows[model.wanted].tolist()
    keys, labels = (from_texts(list(map(name, rows))) for name in (loaded.key, loaded.label))
    return Inputs(keys, model.sight.points[model.wanted], labels)


def publish(folder: SpaceFolder, made: Prediction) -> Loaded:
    """Store the predictions as the column `predicted_COLUMN`. The column itself keeps its gaps."""
    name = f"prediction-{zlib.crc32(made.column.lower().encode()):08x}"  # it becomes part of a file's name
    columns = made._table.select([0, 1]).rename_columns(["key", f"predicted_{made.column}"])
    facts = {"column": made.column, "method": made.method, "report": made.report}
    return store_result(folder, made._loaded, name, columns, {}, facts, "predict")
