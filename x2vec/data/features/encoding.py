"""How each column becomes features: fixed at training, stored as JSON, and applied to any later rows."""

import unicodedata
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Self

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts
from x2vec.core.errors import DataError, listed, quoted
from x2vec.core.progress import notice
from x2vec.data.features.computed import FeatureMatrix, OneHot, Scaled
from x2vec.data.tables.column import Column
from x2vec.data.tables.numbers import UNKNOWN, among
from x2vec.data.tables.table import Table

MAX_SPREADS = 1e18  # the square of a feature must fit in a float32


@dataclass(frozen=True)
class Number:
    """One feature: (value - mean) / scale. A missing value takes the mean, and so becomes 0."""

    column: str
    mean: float
    scale: float

    @property
    def features(self) -> list[str]:
        return [self.column]

    def read(self, column: Column) -> np.ndarray:
        values = column.keep(column.numbers()) if column.plain is None else column.plain
        if values.dtype.itemsize <= 2 or not len(values):
            return values
        low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        if max(high - self.mean, self.mean - low) / MAX_SPREADS > self.scale:
            row = int(np.argmax(np.abs(values - np.float64(self.mean)) / MAX_SPREADS > self.scale))
            where = f"Column {quoted(self.column)} has {values[row]:g} {column.place(row)}"
            raise DataError(f"{where}, which is too large to use.")
        return values

    def invert(self, features: np.ndarray) -> pa.Array:
        values = np.multiply(features[:, 0], self.scale, dtype=np.float64)
        values += self.mean
        return pa.array(values)


@dataclass(frozen=True)
class Category:
    """A 0/1 feature for each level (commonest first; "" is missing), and one for the rest if `pooled`."""

    column: str
    levels: list[str]
    pooled: bool

    @property
    def features(self) -> list[str]:
        shown = [level or "(missing)" for level in self.levels] + ["(other)"] * self.pooled
        return [f"{self.column}={level}" for level in shown]

    def read(self, column: Column) -> np.ndarray:
        codes, values = levels_of(column)
        exact = {level: place for place, level in enumerate(self.levels)}
        loose = {loosely(level): place for level, place in reversed(exact.items())}
        other = len(self.levels)
        places = [exact[value] if value in exact else loose.get(loosely(value), other) for value in values]
        unseen = [value for value, place in zip(values, places, strict=True) if value and place == other]
        if unseen and not self.pooled:
            notice(f"Column {quoted(self.column)} has values that training did not see: {listed(unseen, 5)}.")
        return column.keep(np.array(places, np.int16)[codes])

    def invert(self, features: np.ndarray) -> pa.Array:
        shown = [level or None for level in self.levels] + ["(other)"] * self.pooled
        return from_texts(shown).take(features.argmax(axis=1))


def levels_of(column: Column) -> tuple[np.ndarray, list[str]]:
    """Each row's place in a list of distinct levels, spelt the same whatever the file or its other rows."""
    codes, texts = column.words
    is_missing = among(texts, (*UNKNOWN, *column.settings.missing))
    places: dict[str, int] = {}
    merged = [
        places.setdefault("" if missing else _level(text), len(places))
        for text, missing in zip(texts.to_pylist(), is_missing.tolist(), strict=True)
    ]
    return np.array(merged, np.int32)[codes], list(places)


def loosely(level: str) -> str:
    """By this a rare "MALE" joins "Male". Common spellings stay apart, as Aa and AA must."""
    return unicodedata.normalize("NFKC", level).casefold().rstrip(".")


def _level(text: str) -> str:
    if text.endswith(".0") and text[:-2].removeprefix("-").isdecimal():
        return text[:-2]
    return text.lower() if text.lower() in ("true", "false") else " ".join(text.split())


@dataclass(frozen=True)
class Encoding:
    parts: list[Number | Category]

    @property
    def columns(self) -> list[str]:
        return [part.column for part in self.parts]

    @property
    def features(self) -> list[str]:
        return [name for part in self.parts for name in part.features]

    def _spans(self) -> list[slice]:
        ends = np.cumsum([len(part.features) for part in self.parts]).tolist()
        return list(map(slice, [0, *ends], ends))

    def apply(self, table: Table) -> FeatureMatrix:
        numbers = [table.column(part.column) for part in self.parts if isinstance(part, Number)]
        table.each(attrgetter("plain"), numbers)  # parsed on all threads, and remembered
        sources: list[Scaled | OneHot] = []
        for part in self.parts:
            values = part.read(table.column(part.column))
            sources.append(
                Scaled(values, part.mean, part.scale)
                if isinstance(part, Number)
                else OneHot(values, len(part.features))
            )
        return FeatureMatrix(sources)

    def invert(self, features: np.ndarray) -> pa.Table:
        """Rows in the columns' own units, each category at its strongest level."""
        arrays = [
            part.invert(features[:, span]) for part, span in zip(self.parts, self._spans(), strict=True)
        ]
        return pa.Table.from_arrays(arrays, names=self.columns)

    def to_json(self) -> list[dict[str, Any]]:
        return [dict(vars(part)) for part in self.parts]

    @classmethod
    def from_json(cls, parts: list[dict[str, Any]]) -> Self:
        return cls([Category(**part) if "levels" in part else Number(**part) for part in parts])
