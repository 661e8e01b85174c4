"""What a kind of data is. `--help` and queries import the kinds' classes, so those import the rest late."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, cast

from x2vec.core.errors import UsageError, listed, quoted
from x2vec.core.types import Given, Source
from x2vec.registry import KINDS
from x2vec.space.kind_rules import KindRules, rules_of

if TYPE_CHECKING:
    import numpy as np

    from x2vec.core.methods import Methods
    from x2vec.core.results import Hits
    from x2vec.core.settings import Settings
    from x2vec.core.tabular import Report
    from x2vec.data.vectors.vector_set import VectorSet
    from x2vec.embedding.settings import MethodSettings, TuneSettings
    from x2vec.kinds.extents import Extents
    from x2vec.kinds.features.model import FeatureModel
    from x2vec.kinds.inputs import Inputs
    from x2vec.kinds.job import Job, Tuner
    from x2vec.space.loaded import Loaded
    from x2vec.space.options import Recommend
    from x2vec.space.trained import Trained
    from x2vec.storage.folder import SpaceFolder

Range = list[float | str] | tuple[float, float]  # choices, or the ends of a log scale


class Training(NamedTuple):
    reader: type[Settings]
    methods: Methods[Any]


class Kind(KindRules):
    """A subclass lists its `abilities`, and overrides the methods of those names. The others refuse."""

    summary: ClassVar[str] = ""  # the help of its `train` command
    # Of train, tune, update, embed, text (`text_query` and `embed_texts`), recommend and evaluate.
    abilities: ClassVar[tuple[str, ...]] = ()
    search_ranges: ClassVar[Mapping[str, Mapping[str, Range]]] = {}  # by method, the settings worth tuning
    is_ordered_by_count: ClassVar[bool] = False
    holds_words: ClassVar[bool] = False  # its keys may stand for the words of a text
    key_option: ClassVar[str | None] = None  # if rows become keys, the option that names their column
    embeds_only_new_keys: ClassVar[bool] = False  # so `embed` gives nothing for the training's own input

    def abilities_of(self, loaded: Loaded) -> tuple[str, ...]:
        """Those that this version has the means for."""
        return self.abilities

    def unable(self, ability: str, space: str) -> UsageError:
        able = listed(kind.name for kind in kinds_able_to(ability))
        return UsageError(
            f"{ability} works on spaces of the kinds {able}; {space} is of the kind {quoted(self.name)}."
        )

    # Learning

    def training(self) -> Training:
        raise UsageError(f"Vectors of the kind {quoted(self.name)} are not trained here.")

    def job(
        self,
        folder: SpaceFolder,
        sources: Source,
        method: str | None,
        options: Given,
        previous: Loaded | None = None,
    ) -> Job:
        from x2vec.kinds.job import Job

        (reader, methods), rest = self.training(), dict(options)
        method = methods.choose(method)
        methods.refuse_unknown(options, *reader.model_fields)
        reading = reader.take(rest)
        settings = cast("MethodSettings", methods.parse(method, rest))
        return Job(sources, reading, method, methods[method], settings, folder, previous)

    def train(self, job: Job) -> Trained:
        raise self.unable("train", job.folder.name)

    def tune(self, job: Job, settings: TuneSettings) -> Tuner:
        raise self.unable("tune", job.folder.name)

    def update(self, loaded: Loaded, sources: Source, options: Given) -> Trained:
        raise self.unable("update", loaded.name)

    def key_type(self, sources: Source, settings: Given) -> str | None:
        """That of the keys in a data frame whose rows become keys, for results to join back onto it."""
        if self.key_option is None:
            return None
        from x2vec.data.tables.keys import key_type_of

        return key_type_of(sources, cast("str | None", settings.get(self.key_option)))

    # Answering

    def embed(self, loaded: Loaded, sources: Source, options: Given) -> VectorSet:
        raise self.unable("embed", loaded.name)

    def embed_texts(self, loaded: Loaded, texts: Iterable[str]) -> VectorSet:
        raise self._takes_no_text(loaded)

    def text_query(self, loaded: Loaded, text: str, notices: list[str]) -> tuple[list[int], np.ndarray]:
        """The rows that a text asks about, and its (1, dim) vector."""
        raise self._takes_no_text(loaded)

    def _takes_no_text(self, loaded: Loaded) -> UsageError:
        return UsageError(
            f"Free {self.unable('text', loaded.name).message} `x2vec find` looks up keys by their text."
        )

    def stand_in(self, loaded: Loaded, key: str, notices: list[str]) -> np.ndarray:
        """A vector for what is no key."""
        raise loaded.unknown(key)

    def recommend(self, loaded: Loaded, keys: list[object], options: Recommend) -> Hits:
        raise self.unable("recommend", loaded.name)

    def evaluate(self, loaded: Loaded, sources: Source, options: Given) -> Report:
        raise self.unable("evaluate", loaded.name)

    # For analyses

    def feature_model(self, loaded: Loaded) -> FeatureModel | None:
        """What made the vectors from a feature matrix, if they were made so."""
        return None

    def extents(self, loaded: Loaded) -> Extents | None:
        """Which of the live keys share their input, if any can."""
        return None

    def new_inputs(self, loaded: Loaded, sources: Source, vectors: Source, options: Given) -> Inputs:
        """`sources` through the space's model, or `vectors` as they are."""
        from x2vec.kinds.inputs import Inputs, of_vectors

        if (sources is None) == (vectors is None):
            raise UsageError("Give new inputs or their vectors: one of the two.")
        if vectors is not None or "train" not in self.abilities:  # an import's inputs are vectors
            found = of_vectors(sources if vectors is None else vectors, options)
        elif (model := self.feature_model(loaded)) is not None:
            found = model.read(sources, options)
        else:
            found = Inputs(*self.embed(loaded, sources, options)[:3])
        loaded.check_dim(found.vectors)
        return found._replace(key_type=found.key_type or self.key_type(sources, loaded.manifest.settings))


def kind_named(name: str) -> Kind:
    return cast(Kind, rules_of(name))


def kind_of(loaded: Loaded) -> Kind:
    return kind_named(loaded.manifest.kind)


def kinds_able_to(ability: str) -> list[Kind]:
    return [kind for kind in map(kind_named, KINDS) if ability in kind.abilities]
