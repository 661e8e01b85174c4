"""What the explorer draws, and the same as one file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from x2vec.analysis.clustering.groups import Groups
from x2vec.core import progress
from x2vec.core.json_text import encoded
from x2vec.data.files import replacing
from x2vec.explorer.encoding import coded, json_list, packed
from x2vec.explorer.page import exported_page
from x2vec.space.bulk import similar_blocks
from x2vec.space.loaded import Loaded
from x2vec.space.options import SimilarMany
from x2vec.sql.connection import identifier

_COLORS = 20  # in the page's palette
# The most that an exported file holds, so that it can still be sent and opened.
_NEIGHBOURS, _KEYS_WITH_NEIGHBOURS = 10, 100_000
_COLUMNS, _CELLS = 40, 2_000_000  # for --show "*"


def _columns(loaded: Loaded) -> list[str]:
    """Those that the page does not already show as a name, a place or a cluster."""
    shown = {loaded.version.view.names.get(name) for name in ("key", "label", "map_x", "map_y", "cluster")}
    return [name for name in loaded.version.columns if name not in shown]


def _telling_column(loaded: Loaded) -> str | None:
    """The first of the user's text columns that the palette can tell apart, or else how often keys occur."""
    version = loaded.version
    texts = [name for name in version.view.attributes if version.columns.get(name) == "VARCHAR"]
    for name in texts[:4]:
        query = f"SELECT DISTINCT {identifier(name)} FROM ({version.view.sql}) LIMIT {_COLORS + 1}"
        if 1 < len(version.fetch(query)) <= min(_COLORS, loaded.manifest.size // 2):
            return name
    return version.view.names.get("count")


def _drawn(
    loaded: Loaded, points: np.ndarray, facts: Mapping[str, Any], groups: Groups | None
) -> dict[str, object]:
    """Every key with its label, its point and its cluster. `facts` are the map's.

    All of this goes into an exported page, so it names no column and no setting.
    """
    version = loaded.version
    return {
        "space": loaded.name,
        **{name: getattr(loaded.manifest, name) for name in ("version", "kind", "dim", "metric")},
        "method": facts["method"],
        "neighboursKept": facts["report"].get("neighbours_kept"),
        "keys": json_list(loaded.key_column),
        "labels": json_list(version.table([version.view.names["label"]])[0]) if loaded.has_labels else None,
        "points": packed(points),
        "clusters": None
        if groups is None
        else {"codes": packed(groups.assignments), "names": groups.names(20)},
    }


def scene(
    loaded: Loaded, points: np.ndarray, facts: Mapping[str, Any], groups: Groups | None
) -> dict[str, object]:
    """What the served page draws, and the columns that it may ask for."""
    color = _telling_column(loaded) if groups is None else None
    return _drawn(loaded, points, facts, groups) | {"columns": _columns(loaded), "color": color}


def _coded_column(loaded: Loaded, name: str) -> dict[str, object]:
    values = loaded.version.table([name])[0]
    return {"version": loaded.manifest.version, "name": name, **coded(values)}


def column(loaded: Loaded, name: str) -> dict[str, object]:
    """One column, in the order of the scene's keys."""
    return {"space": loaded.name, **_coded_column(loaded, loaded.column(name))}


def _neighbours(loaded: Loaded) -> dict[str, Any] | None:
    if loaded.manifest.size > _KEYS_WITH_NEIGHBOURS:
        progress.notice(f"The page has no neighbours, as there are more than {_KEYS_WITH_NEIGHBOURS:,} keys.")
        return None
    blocks = similar_blocks(loaded, None, SimilarMany(k=_NEIGHBOURS))
    _, rows, scores = map(np.concatenate, zip(*blocks, strict=True))
    return {"k": rows.shape[1], "rows": packed(loaded.live_rows.searchsorted(rows)), "scores": packed(scores)}


def _exported_columns(loaded: Loaded, color: str | None, show: Sequence[str]) -> list[str]:
    """The columns that the user named, however many, and for "*" as many others as there is room for."""
    named = [loaded.column(name) for name in show if name != "*"]
    cluster = loaded.version.view.names.get("cluster")  # the page has the clusters anyway
    kept = [name for name in dict.fromkeys([color, *named]) if name is not None and name != cluster]
    if "*" not in show:
        return kept
    everything = list(dict.fromkeys([*kept, *_columns(loaded)]))
    room = max(min(_COLUMNS, _CELLS // max(loaded.manifest.size, 1)), len(kept), 1)
    if room < len(everything):
        progress.notice(f"The page holds {room} of the {len(everything):,} columns. Name others with --show.")
    return everything[:room]


def write_page(
    loaded: Loaded,
    points: np.ndarray,
    facts: Mapping[str, Any],
    path: Path,
    color: str | None,
    title: str | None,
    show: Sequence[str],
) -> Path:
    """The explorer with this map inside. It is made to be passed on, so it holds no column unasked."""
    groups = Groups.stored(loaded) if Groups.stored_name_in(loaded.manifest) else None
    columns = _exported_columns(loaded, color, show)
    content = _drawn(loaded, points, facts, groups) | {
        "space": title or loaded.name,
        "color": color if color in columns else None,
        "columns": columns,
        "values": [_coded_column(loaded, name) for name in columns],
        "neighbours": _neighbours(loaded) if len(points) else None,
    }
    with replacing(path) as scratch:
        scratch.write_bytes(exported_page(encoded(content)).encode())
    return path
