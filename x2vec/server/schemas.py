"""What requests may hold, and how each question is put to a space.

The Python API takes a path wherever it takes text as a source. Nothing here lets text through as a source.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from x2vec.api.served import abilities
from x2vec.api.snapshot import Snapshot
from x2vec.api.together import is_quick_filter
from x2vec.core import progress
from x2vec.core.errors import UsageError
from x2vec.core.limits import MAX_DIM
from x2vec.recommend.settings import RecommendSettings
from x2vec.server.settings import MAX_BATCH, MAX_CELLS, MAX_HITS, MAX_K
from x2vec.space.queries import DEFAULT_K

_QUICK_SIZE = 100  # the most keys, and the largest k, of a question that is answered on the event loop
_QUICK_NUMBERS = 20_000


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


def _even(vectors: list[list[float]]) -> list[list[float]]:
    if len(set(map(len, vectors))) > 1:
        raise ValueError("its lists of numbers differ in length")
    return vectors


# A constraint makes pydantic decode the text, and so refuse a lone surrogate.
Text = Annotated[str, Field(max_length=65_536)]
Keys = Annotated[list[Text], Field(max_length=MAX_BATCH), BeforeValidator(_listed)]
Vector = Annotated[list[float], Field(min_length=1, max_length=MAX_DIM)]
Vectors = Annotated[list[Vector], Field(min_length=1, max_length=MAX_BATCH), AfterValidator(_even)]
Cell = bool | int | float | Text | None
Records = Annotated[list[dict[Text, Cell]], Field(min_length=1, max_length=MAX_BATCH)]
# The lower bound is left to the API, so that its message is the one that Python and the CLI give.
K = Annotated[int, Field(le=MAX_K, json_schema_extra={"minimum": 1}, description="How many keys.")]
Where = Annotated[Text | None, Field(description='Only keys that pass this filter: "count > 100".')]
Exact = Annotated[bool, Field(description="Compare with every key, without the index.")]
Threshold = Annotated[float | None, Field(description="Only keys that score at least this well.")]


def checked_records(rows: Sequence[Any]) -> Any:
    """Rows that each name other columns would make a table far larger than the body."""
    if len(rows) * len({name for row in rows if isinstance(row, dict) for name in row}) > MAX_CELLS:
        raise UsageError(f"These rows make a table of more than the limit of {MAX_CELLS:,} cells.")
    return rows


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class Question(Options):
    def answer(self, space: Snapshot) -> dict[str, Any]:
        raise NotImplementedError

    def is_plain(self, space: Snapshot) -> bool:
        """Whether this costs about as little as the simplest question of its kind."""
        return False


class AboutKeys(Question):
    key: Keys = Field(default_factory=list, description="A key or a unique label. May be repeated.")
    keys: Keys = Field(default_factory=list, description="The same as `key`.")

    @property
    def asked(self) -> list[str]:
        return self.key + self.keys

    @model_validator(mode="after")
    def _one_spelling(self) -> Self:
        if self.key and self.keys:
            raise ValueError("Give key or keys, not both")
        return self


def stamped(space: Snapshot, **fields: Any) -> dict[str, Any]:
    return {"space": space.name, "version": space.version, **fields}


def _all_known(space: Snapshot, keys: list[str]) -> bool:
    """The suggestions for an unknown key take a scan of the space."""
    return len(keys) <= _QUICK_SIZE and all(map(space.__contains__, keys))


class Similar(AboutKeys):
    vector: list[float] = Field(
        default_factory=list, max_length=MAX_DIM, description="Search from this, in place of keys."
    )
    text: Text | None = Field(None, description="Search from free text: for words and documents.")
    k: K | None = None
    minus: Keys = Field(default_factory=list, description="Lead away from these keys.")
    where: Where = None
    exact: Exact = False
    threshold: Threshold = None

    def answer(self, space: Snapshot) -> dict[str, Any]:
        if self.vector and self.asked:
            raise UsageError("Give keys or a vector, not both.")
        query = self.vector or self.asked
        unbounded = self.k is None and self.threshold is not None
        hits = space.similar(
            query if query or self.text is None else None,
            MAX_K + 1 if unbounded else self.k,
            text=self.text,
            minus=self.minus or None,
            where=self.where,
            exact=self.exact,
            threshold=self.threshold,
        )
        if len(hits) > MAX_K:
            del hits[MAX_K:]
            hits.notices.append(f"More keys reach the threshold than the limit of {MAX_K:,}.")
        return hits.to_dict()

    def is_plain(self, space: Snapshot) -> bool:
        simple = (
            self.threshold is None
            and self.text is None
            and not self.exact
            and is_quick_filter(space, self.where)
        )
        return simple and (self.k or 0) <= _QUICK_SIZE and _all_known(space, self.asked + self.minus)


class SimilarMany(AboutKeys):
    vectors: Vectors | None = Field(None, description="Search from each of these, in place of keys.")
    k: K = DEFAULT_K
    where: Where = None
    exact: Exact = False
    threshold: Threshold = None

    def answer(self, space: Snapshot) -> dict[str, Any]:
        if bool(self.vectors) == bool(self.asked):
            raise UsageError("Give keys or vectors: one of the two.")
        queries = self.vectors or self.asked
        if len(queries) * self.k > MAX_HITS:
            raise UsageError(f"The number of queries times k is more than the limit of {MAX_HITS:,}.")
        found = space.similar_many(
            queries, self.k, where=self.where, exact=self.exact, threshold=self.threshold, threads=1
        )
        return stamped(space, keys=found.keys.tolist(), scores=found.scores.tolist())


class Analogy(Question):
    a: Text
    b: Text
    c: Text
    k: K = DEFAULT_K
    rule: Literal["add", "mul"] = Field("add", description="3CosAdd, or 3CosMul, which is always exact.")
    where: Where = None
    exact: Exact = False

    def answer(self, space: Snapshot) -> dict[str, Any]:
        return space.analogy(
            self.a, self.b, self.c, self.k, rule=self.rule, where=self.where, exact=self.exact
        ).to_dict()

    def is_plain(self, space: Snapshot) -> bool:
        simple = self.rule == "add" and not self.exact and is_quick_filter(space, self.where)
        return simple and self.k <= _QUICK_SIZE and _all_known(space, [self.a, self.b, self.c])


def _help(option: str) -> str | None:
    return RecommendSettings.model_fields[option].description


class Recommend(AboutKeys):
    text: Text | None = Field(None, description="For documents: suggest tags for this new text.")
    k: K = DEFAULT_K
    where: Text | None = Field(None, description=_help("where"))
    exclude: Keys = Field(default_factory=list, description=_help("exclude"))
    user: Text | None = Field(None, description=f"{_help('user')} Needs the token.")
    repeats: bool = Field(False, description=_help("repeats"))
    explain: bool = Field(False, description=_help("explain"))

    def answer(self, space: Snapshot) -> dict[str, Any]:
        given = self.model_fields_set - {"key", "keys", "k"}
        options = {name: value for name in given if (value := getattr(self, name)) is not None}
        return space.recommend(self.asked, self.k, **options).to_dict()

    def is_plain(self, space: Snapshot) -> bool:
        simple = self.user is None and not self.explain and is_quick_filter(space, self.where)
        return simple and max(self.k, len(self.asked), len(self.exclude)) <= _QUICK_SIZE


class Similarity(Question):
    first: Text
    second: Text

    def answer(self, space: Snapshot) -> dict[str, Any]:
        score = space.similarity(self.first, self.second)
        return stamped(space, first=self.first, second=self.second, metric=space.metric, score=score)

    def is_plain(self, space: Snapshot) -> bool:
        return _all_known(space, [self.first, self.second])


class Find(Question):
    text: Text = Field(description="Part of a key or label, in any case.")
    k: K = 20

    def answer(self, space: Snapshot) -> dict[str, Any]:
        return space.find(self.text, self.k).to_dict()


class KeyVectors(AboutKeys):
    def answer(self, space: Snapshot) -> dict[str, Any]:
        if not self.asked:
            raise UsageError("Give at least one key.")
        return stamped(space, keys=self.asked, vectors=space[self.asked])

    def is_plain(self, space: Snapshot) -> bool:
        return len(self.asked) * space.dim <= _QUICK_NUMBERS and _all_known(space, self.asked)


class Attributes(AboutKeys):
    def answer(self, space: Snapshot) -> dict[str, Any]:
        if not self.asked:
            raise UsageError("Give at least one key.")
        return stamped(space, rows=space.attributes(self.asked).to_pylist())


class AboutNew(Question):
    rows: Records | Vectors | None = Field(
        None, description="Objects by column name, or lists of numbers: a row's, or an image's pixels."
    )
    texts: list[Text] | None = Field(
        None, min_length=1, max_length=MAX_BATCH, description="For words and documents."
    )

    def checked_rows(self, space: Snapshot) -> Any:
        """Records and numbers, which no reader can take for paths."""
        if "text" in abilities(space):
            raise UsageError(f"{space.name} was not trained on rows. Give texts.")
        return checked_records(self.rows or [])


class Embed(AboutNew):
    def answer(self, space: Snapshot) -> dict[str, Any]:
        if (self.rows is None) == (self.texts is None):
            raise UsageError("Give rows or texts: one of the two.")
        with progress.recorded_notices() as notices:
            found = space.embed_texts(self.texts) if self.texts else space.embed(self.checked_rows(space))
        return stamped(space, keys=found.keys.to_pylist(), vectors=found.vectors.tolist(), notices=notices)


class Erasure(Options):
    users: Annotated[Keys, Field(min_length=1, description="The ids of the customers.")]


class Addition(Options):
    keys: Keys
    vectors: Vectors
    labels: list[Text | None] | None = Field(None, max_length=MAX_BATCH)
    attributes: Records | None = Field(None, description="An object of columns for each key.")
