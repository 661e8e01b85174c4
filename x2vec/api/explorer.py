"""What the explorer draws, and the same as one file."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from x2vec.api import served
from x2vec.api.served import Held, Result, loaded_of
from x2vec.api.snapshot import Snapshot
from x2vec.core import progress
from x2vec.core.errors import NotFoundError, UsageError
from x2vec.data.files import replacing
from x2vec.explorer.encoding import coded, encoded, json_list, packed
from x2vec.explorer.page import exported_page
from x2vec.space.bulk import similar_blocks
from x2vec.space.loaded import Loaded
from x2vec.sql.connection import identifier

if TYPE_CHECKING:
    from x2vec.api.analyses.maps import Map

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


def _drawn(space: Snapshot, layout: Result, held_clusters: Held | None = None) -> dict[str, object]:
    """Every key with its label, its point and its cluster, in the order of `space.keys`.

    All of this goes into an exported page, so it names no column and no setting.
    """
    loaded, clusters, labels = loaded_of(space), None, None
    with suppress(NotFoundError):
        found = served.current_clusters(space, held_clusters)
        clusters = {"codes": packed(found.values), "names": found.names}
    if loaded.has_labels:
        labels = json_list(loaded.version.table([loaded.version.view.names["label"]])[0])
    return {
        "space": space.name,
        **{name: getattr(space, name) for name in ("version", "kind", "dim", "metric")},
        "method": layout.facts["method"],
        "neighboursKept": layout.facts["report"].get("neighbours_kept"),
        "keys": json_list(loaded.key_column),
        "labels": labels,
        "points": packed(layout.values),
        "clusters": clusters,
    }


def scene(space: Snapshot, layout: Result, held_clusters: Held | None = None) -> dict[str, object]:
    """What the served page draws, and the columns that it may ask for."""
    loaded, drawn = loaded_of(space), _drawn(space, layout, held_clusters)
    color = None if drawn["clusters"] else _telling_column(loaded)
    return drawn | {"columns": _columns(loaded), "color": color}


def _coded_column(loaded: Loaded, name: str) -> dict[str, object]:
    values = loaded.version.table([name])[0]
    return {"version": loaded.manifest.version, "name": name, **coded(values)}


def column(space: Snapshot, name: str) -> dict[str, Any]:
    """One column, in the order of the scene's keys."""
    loaded = loaded_of(space)
    return {"space": space.name, **_coded_column(loaded, loaded.column(name))}


def _neighbours(loaded: Loaded) -> dict[str, Any] | None:
    if loaded.manifest.size > _KEYS_WITH_NEIGHBOURS:
        progress.notice(f"The page has no neighbours, as there are more than {_KEYS_WITH_NEIGHBOURS:,} keys.")
        return None
    _, rows, scores = map(np.concatenate, zip(*similar_blocks(loaded, None, _NEIGHBOURS), strict=True))
    return {"k": rows.shape[1], "rows": packed(loaded.live_rows.searchsorted(rows)), "scores": packed(scores)}


def is_page(path: Path, show: Sequence[str], has_picture_options: bool) -> bool:
    """Whether a map goes to a page rather than a picture. Each refuses the options of the other."""
    to_page = path.suffix.lower() == ".html"
    if to_page and has_picture_options:
        raise UsageError("--labels and --place are for a .png, .svg or .pdf. A page names keys as one zooms.")
    if show and not to_page:
        raise UsageError("--show is for an .html page. A picture shows one column, with --color.")
    return to_page


def shown_names(show: str | Iterable[str] | None) -> list[str]:
    """`show=` as a list. A single value is one name, and is not taken apart into letters."""
    if show is None:
        return []
    return [show] if isinstance(show, str) or not isinstance(show, Iterable) else list(show)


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


def write_page(made: Map, path: Path, color: str | None, title: str | None, show: Sequence[str]) -> Path:
    """The explorer with this map inside. It is made to be passed on, so it holds no column unasked."""
    loaded = made._loaded
    space = Snapshot(loaded)
    color = None if color is None else loaded.column(color)
    columns = _exported_columns(loaded, color, show)
    content = _drawn(space, served.of_map(made, False)) | {
        "space": title or space.name,
        "color": color if color in columns else None,
        "columns": columns,
        "values": [_coded_column(loaded, name) for name in columns],
        "neighbours": _neighbours(loaded) if len(space) else None,
    }
    with replacing(path) as scratch:
        scratch.write_bytes(exported_page(encoded(content)).encode())
    return path
