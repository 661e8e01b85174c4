"""What requests may hold, and how each question is put to a space.

The Python API takes a path wherever it takes text as a source. Nothing here lets text through as a source.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    create_model,
    model_validator,
)

from x2vec.api.snapshot import Snapshot
from x2vec.core import progress
from x2vec.core.errors import UsageError, with_keywords
from x2vec.core.limits import MAX_DIM
from x2vec.core.options import Offered, offered
from x2vec.server.served import Served
from x2vec.server.settings import MAX_BATCH, MAX_CELLS, MAX_HITS, MAX_K
from x2vec.space import options as queries
from x2vec.space.options import DEFAULT_K

_QUICK_SIZE = 100  # the most keys, and the largest k, of a question that is answered on the event loop
_QUICK_NUMBERS = 20_000
_ABSENT: tuple[object, ...] = (None, [])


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
K = Annotated[int, Field(le=MAX_K, json_schema_extra={"minimum": 1})]
_LIMITED: dict[object, object] = {str: Text, tuple[str, ...]: Keys}


def checked_records(rows: Sequence[Any]) -> Any:
    """Rows that each name other columns would make a table far larger than the body."""
    if len(rows) * len({name for row in rows if isinstance(row, dict) for name in row}) > MAX_CELLS:
        raise UsageError(f"These rows make a table of more than the limit of {MAX_CELLS:,} cells.")
    return rows


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)
    option_names: ClassVar[tuple[str, ...]] = ()

    def options(self) -> dict[str, Any]:
        """Those of `with_options` that were given."""
        values = vars(self)
        return {name: values[name] for name in self.option_names if values[name] not in _ABSENT}


Schema = TypeVar("Schema", bound=Options)


def with_options(options: Mapping[str, Offered]) -> Callable[[type[Schema]], type[Schema]]:
    """Give a schema a field for each of `options`, within the server's limits. None may name a file."""
    fields: dict[str, Any] = {}
    for name, option in options.items():
        if Path not in option.types:
            types = [K if (name, each) == ("k", int) else _LIMITED.get(each, each) for each in option.types]
            annotation: Any = reduce(or_, types)
            # A query string repeats a list's name, which FastAPI sees only in a plain list.
            text = with_keywords(option.help)
            if annotation is Keys:
                fields[name] = Keys, Field(default_factory=list, description=text)
            else:
                fields[name] = annotation | None, Field(None, description=text)

    def extend(schema: type[Schema]) -> type[Schema]:
        extended = create_model(schema.__name__, __base__=schema, **fields)
        extended.option_names = tuple(fields)
        return extended

    return extend


class Question(Options):
    @property
    def names_a_customer(self) -> bool:
        return "user" in self.options()

    def answer(self, space: Served) -> dict[str, Any]:
        raise NotImplementedError

    def is_plain(self, space: Served) -> bool:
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


@with_options(offered(queries.Similar))
class Similar(AboutKeys):
    vector: list[float] = Field(
        default_factory=list, max_length=MAX_DIM, description="Search from this, in place of keys."
    )

    def answer(self, space: Served) -> dict[str, Any]:
        if self.vector and self.asked:
            raise UsageError("Give keys or a vector, not both.")
        query, options = self.vector or self.asked, self.options()
        if "threshold" in options:
            options.setdefault("k", MAX_K + 1)
        hits = space.similar(query if query or "text" not in options else None, **options)
        if len(hits) > MAX_K:
            del hits[MAX_K:]
            hits.notices.append(f"More keys reach the threshold than the limit of {MAX_K:,}.")
        return hits.to_dict()

    def is_plain(self, space: Served) -> bool:
        options = self.options()
        keys = self.asked + options.pop("minus", [])
        return _is_quick_search(space, options) and _all_known(space, keys)


def _is_quick_search(space: Served, options: Mapping[str, Any]) -> bool:
    is_indexed = space.searches_quickly and not options.get("exact") and options.get("rule", "add") == "add"
    is_brief = options.get("k", 0) <= _QUICK_SIZE and "threshold" not in options and "text" not in options
    return is_indexed and is_brief and space.is_quick_filter(options.get("where"))


@with_options(offered(queries.SimilarMany, skip=("threads", "scheduler")))
class SimilarMany(AboutKeys):
    vectors: Vectors | None = Field(None, description="Search from each of these, in place of keys.")

    def answer(self, space: Served) -> dict[str, Any]:
        if bool(self.vectors) == bool(self.asked):
            raise UsageError("Give keys or vectors: one of the two.")
        asked, options = self.vectors or self.asked, self.options()
        if len(asked) * options.setdefault("k", DEFAULT_K) > MAX_HITS:
            raise UsageError(f"The number of queries times k is more than the limit of {MAX_HITS:,}.")
        found = space.similar_many(asked, threads=1, **options)
        return stamped(space, keys=found.keys.tolist(), scores=found.scores.tolist())


@with_options(offered(queries.Analogy))
class Analogy(Question):
    a: Text
    b: Text
    c: Text

    def answer(self, space: Served) -> dict[str, Any]:
        return space.analogy(self.a, self.b, self.c, **self.options()).to_dict()

    def is_plain(self, space: Served) -> bool:
        return _is_quick_search(space, self.options()) and _all_known(space, [self.a, self.b, self.c])


@with_options(offered(queries.Recommend))
class Recommend(AboutKeys):
    def answer(self, space: Served) -> dict[str, Any]:
        return space.recommend(self.asked, **self.options()).to_dict()

    def is_plain(self, space: Served) -> bool:
        options = queries.Recommend.parse(self.options())
        is_small = max(options.k, len(self.asked), len(options.exclude)) <= _QUICK_SIZE
        needs_history = options.user is not None or options.explain
        return (
            space.recommends_quickly
            and is_small
            and not needs_history
            and space.is_quick_filter(options.where)
        )


class Similarity(Question):
    first: Text
    second: Text

    def answer(self, space: Served) -> dict[str, Any]:
        score = space.similarity(self.first, self.second)
        return stamped(space, first=self.first, second=self.second, metric=space.metric, score=score)

    def is_plain(self, space: Served) -> bool:
        return _all_known(space, [self.first, self.second])


@with_options(offered(queries.Find))
class Find(Question):
    text: Text = Field(description="Part of a key or label, in any case.")

    def answer(self, space: Served) -> dict[str, Any]:
        return space.find(self.text, **self.options()).to_dict()


class KeyVectors(AboutKeys):
    def answer(self, space: Served) -> dict[str, Any]:
        if not self.asked:
            raise UsageError("Give at least one key.")
        return stamped(space, keys=self.asked, vectors=space[self.asked])

    def is_plain(self, space: Served) -> bool:
        return len(self.asked) * space.dim <= _QUICK_NUMBERS and _all_known(space, self.asked)


class Attributes(AboutKeys):
    def answer(self, space: Served) -> dict[str, Any]:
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
        if "text" in space.abilities:
            raise UsageError(f"{space.name} was not trained on rows. Give texts.")
        return checked_records(self.rows or [])


class Embed(AboutNew):
    def answer(self, space: Served) -> dict[str, Any]:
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
