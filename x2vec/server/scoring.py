"""Questions about new rows: whether they are outliers, and what a column of theirs would hold.

Only records, numbers and embedded texts are passed on, so nothing in a request can be taken for a path.
"""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from x2vec.api.snapshot import Snapshot
from x2vec.core.errors import UsageError
from x2vec.server.answers import Answer
from x2vec.server.schemas import Question, Records, Text, Vectors, checked_records
from x2vec.server.settings import MAX_BATCH


class _AboutNew(Question):
    rows: Records | Vectors | None = Field(
        None, description="Objects by column name, or lists of numbers: a row's, or an image's pixels."
    )
    texts: list[Text] | None = Field(None, min_length=1, max_length=MAX_BATCH, description="For documents.")
    vectors: Vectors | None = Field(None, description="Vectors of the space, in place of rows.")

    def new(self, space: Snapshot) -> dict[str, Any]:
        if sum(given is not None for given in (self.rows, self.texts, self.vectors)) != 1:
            raise UsageError("Give rows, texts or vectors: one of the three.")
        if self.texts is not None:
            return {"vectors": space.embed_texts(self.texts)}
        if self.vectors is not None:
            if len(set(map(len, self.vectors))) > 1:
                raise UsageError("The vectors differ in length.")
            return {"vectors": np.array(self.vectors)}
        if space.kind not in ("table", "images", "series"):
            raise UsageError(f"{space.name} was not trained on rows. Give texts or vectors.")
        return {"sources": checked_records(self.rows or [])}


class Outliers(_AboutNew):
    def answer(self, space: Snapshot) -> dict[str, Any]:
        return space.score_outliers(**self.new(space)).to_dict()


class Predict(_AboutNew):
    column: Text
    method: Literal["neighbours", "ridge", "logistic"] = "neighbours"
    values: Literal["categories", "numbers"] | None = None

    def answer(self, space: Snapshot) -> dict[str, Any]:
        return space.predict(self.column, **self.new(space), method=self.method, values=self.values).to_dict()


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
