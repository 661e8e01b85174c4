"""The shapes of answers, for the OpenAPI document. Routes encode theirs directly."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Problem(BaseModel):
    error: str
    suggestions: list[str] = Field(description="Keys or spaces that are spelt like an unknown one.")
    space: str | None = None
    version: int | None = None


class Answer(BaseModel):
    space: str
    version: int = Field(description="The version that gave all of this answer.")


class Hit(BaseModel):
    model_config = ConfigDict(extra="allow")

    key: str
    score: float | None
    label: str | None


class Hits(Answer):
    hits: list[Hit] = Field(description="Best first.")
    notices: list[str]


class Neighbours(Answer):
    keys: list[list[str | None]] = Field(description="For each query, best first; padded with null.")
    scores: list[list[float | None]]


class Score(Answer):
    first: str
    second: str
    metric: str
    score: float | None


class Vectors(Answer):
    keys: list[str]
    vectors: list[list[float | None]]
    notices: list[str] = []


class Attributes(Answer):
    rows: list[dict[str, Any]]


class Changed(Answer):
    keys: int = Field(description="How many keys the space now has.")
    notices: list[str]


class Summary(BaseModel):
    model_config = ConfigDict(extra="allow")

    name: str
    version: int
    keys: int
    kind: str
    method: str | None
    dim: int
    metric: str


class Page(Answer):
    model_config = ConfigDict(extra="allow")

    method: str
    stored: bool = Field(description="Whether the result is in the store, or only in the server's memory.")
    report: dict[str, Any] = {}
    total: int = Field(description="How many keys pass the filter, on all pages.")
    keys: list[str]


class Map(Page):
    points: list[list[float]] = Field(description="x and y.")


class Clusters(Page):
    assignments: list[int] = Field(description="-1 for a key that was added since.")
    clusters: list[dict[str, Any]]


class Job(BaseModel):
    id: int
    space: str
    analysis: str
    method: str
    state: str = Field(description="running, done, failed or cancelled.")
    stage: str
    fraction: float | None = Field(description="How much of the stage is done, if that is known.")
    error: str | None
    result: dict[str, Any] | None = Field(description="Once it is done: the result, without its keys.")
