"""Questions about new rows: whether they are outliers, and what a column of theirs would hold.

Only records, numbers and embedded texts are passed on, so nothing in a request can be taken for a path.
"""

from typing import Any

import numpy as np
from pydantic import Field

from x2vec.analysis.base import Analysis
from x2vec.analysis.prediction.settings import METHODS
from x2vec.api.snapshot import Snapshot
from x2vec.core import progress
from x2vec.core.errors import UsageError
from x2vec.server.answers import Answer
from x2vec.server.schemas import AboutNew, Text, Vectors, with_options


class _Scoring(AboutNew):
    vectors: Vectors | None = Field(None, description="Vectors of the space, in place of rows.")

    def _new(self, space: Snapshot) -> dict[str, Any]:
        if sum(given is not None for given in (self.rows, self.texts, self.vectors)) != 1:
            raise UsageError("Give rows, texts or vectors: one of the three.")
        if self.texts is not None:
            return {"vectors": space.embed_texts(self.texts)}
        if self.vectors is not None:
            return {"vectors": np.array(self.vectors)}
        return {"sources": self.checked_rows(space)}

    def result(self, space: Snapshot, new: dict[str, Any]) -> Analysis:
        raise NotImplementedError

    def answer(self, space: Snapshot) -> dict[str, Any]:
        with progress.recorded_notices() as notices:  # such as that a text has no known word
            new = self._new(space)
        found = self.result(space, new).to_dict()
        return found | {"notices": notices + found["notices"]}


class Outliers(_Scoring):
    def result(self, space: Snapshot, new: dict[str, Any]) -> Analysis:
        return space.score_outliers(**new)


# Each other choice of settings would be fitted anew, on the request's thread.
@with_options({"values": METHODS.options()["values"]})
class Predict(_Scoring):
    column: Text
    method: Text = Field(METHODS.default, json_schema_extra={"enum": list(METHODS)})

    def result(self, space: Snapshot, new: dict[str, Any]) -> Analysis:
        options: dict[str, Any] = {"method": self.method, **new, **self.options()}
        return space.predict(self.column, **options)


class Scored(Answer):
    method: str
    settings: dict[str, Any]
    threshold: float
    scored: int
    flagged: int
    rows: list[dict[str, Any]] = Field(description="key, score and outlier, in the order of the request.")
    notices: list[str]


class Predicted(Answer):
    column: str
    method: str
    score: float = Field(description="On held-out keys: the accuracy, or R² for numbers.")
    report: dict[str, Any]
    rows: list[dict[str, Any]] = Field(
        description="key, prediction and confidence, in the order of the request."
    )
    notices: list[str]
