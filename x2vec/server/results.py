"""The results that a server shows: stored ones, or ones that it only keeps in memory."""

from typing import NamedTuple, TypeVar

import numpy as np

from x2vec.analysis.base import Analysis, Record
from x2vec.analysis.maps.result import Map
from x2vec.compute.arrow import take
from x2vec.core.errors import NotFoundError
from x2vec.explorer.encoding import json_list
from x2vec.space.loaded import Loaded

Shown = TypeVar("Shown", bound=Analysis)


class Unstored(NamedTuple):
    record: Record
    replaces: str | None  # the part that was stored when this was made


def _stored_part(loaded: Loaded, analysis: type[Analysis]) -> str | None:
    name = analysis.stored_name_in(loaded.manifest)
    return None if name is None else loaded.manifest.parts[f"analysis-{name}"].file


def unstored(loaded: Loaded, made: Analysis) -> Unstored:
    return Unstored(made.detached(), _stored_part(loaded, type(made)))


def current(loaded: Loaded, analysis: type[Shown], kept: Unstored | None) -> Shown:
    """`kept`, until most vectors have changed or a newer result is stored; or else the stored one."""
    if kept is not None and _stored_part(loaded, analysis) in (None, kept.replaces):
        found = analysis(loaded, kept.record)
        if found.holds_for_most:
            return found
    return analysis.stored(loaded)


def current_map(loaded: Loaded, kept: Unstored | None) -> Map:
    try:
        return current(loaded, Map, kept)
    except NotFoundError:
        return loaded.derived(Map.by_pca)


def page_of(
    loaded: Loaded, result: Analysis, where: str | None, offset: int, limit: int
) -> dict[str, object]:
    """A result's facts, with its values for some of the keys that pass a filter."""
    passing = np.flatnonzero(loaded.passing(where))
    places = passing[offset : offset + limit]
    page = {
        "stored": result.is_stored,
        "total": len(passing),
        "keys": json_list(take(loaded.key_column, places)),
    }
    return result.describe() | page | result.values_at(places)
