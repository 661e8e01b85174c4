"""What the explorer draws, and the same as one file."""

from __future__ import annotations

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
    from x2vec.api.analyses.maps import Map, Placed

_COLORS = 20  # in the page's palette
# What an exported file holds, so that it can still be sent and opened.
_NEIGHBOURS, _KEYS_WITH_NEIGHBOURS = 10, 100_000
_COLUMNS, _CELLS = 40, 2_000_000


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


def scene(space: Snapshot, layout: Result, held_clusters: Held | None = None) -> dict[str, Any]:
    """Every key with its label, its point and its cluster, in the order of `space.keys`."""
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
        "columns": _columns(loaded),
        "color": None if clusters else _telling_column(loaded),
    }


def column(space: Snapshot, name: str) -> dict[str, Any]:
    """One column, in the order of the scene's keys."""
    loaded = loaded_of(space)
    name = loaded.column(name)
    values = loaded.version.table([name])[0]
    return {"space": space.name, "version": space.version, "name": name, **coded(values)}


def _neighbours(loaded: Loaded) -> dict[str, Any] | None:
    if loaded.manifest.size > _KEYS_WITH_NEIGHBOURS:
        progress.notice(f"The page has no neighbours, as there are more than {_KEYS_WITH_NEIGHBOURS:,} keys.")
        return None
    _, rows, scores = map(np.concatenate, zip(*similar_blocks(loaded, None, _NEIGHBOURS), strict=True))
    return {"k": rows.shape[1], "rows": packed(loaded.live_rows.searchsorted(rows)), "scores": packed(scores)}


def write_page(
    made: Map, path: Path, color: str | None, labels: int | None, title: str | None, placed: Placed | None
) -> Path:
    """The explorer with this map inside. It holds rows and their columns, and nothing of the model."""
    if labels is not None or placed is not None:
        raise UsageError("--labels and --place are for a .png, .svg or .pdf. A page names keys as one zooms.")
    loaded = made._loaded
    space = Snapshot(loaded)
    content = scene(space, served.of_map(made, False))
    if color is not None and loaded.column(color) != loaded.version.view.names.get("cluster"):
        content["color"] = loaded.column(color)
    names = list(dict.fromkeys(filter(None, [content["color"], *content["columns"]])))
    kept = names[: min(_COLUMNS, max(_CELLS // max(len(space), 1), 1))]
    if len(kept) < len(names):
        progress.notice(
            f"The page holds {len(kept)} of the {len(names):,} columns. --color chooses the first."
        )
    content |= {
        "space": title or space.name,
        "columns": kept,
        "values": [column(space, name) for name in kept],
        "neighbours": _neighbours(loaded) if len(space) else None,
    }
    with replacing(path) as scratch:
        scratch.write_bytes(exported_page(encoded(content)).encode())
    return path
