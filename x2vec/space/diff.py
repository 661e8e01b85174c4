"""What changed between two versions of a space."""

from typing import TypedDict

import numpy as np

from x2vec.compute.threads import spans
from x2vec.core.errors import NotFoundError
from x2vec.core.metric import Metric, lengths
from x2vec.space.loaded import Loaded


class Diff(TypedDict):
    space: str
    old: int
    new: int
    added: list[str]
    removed: list[str]
    moved: list[dict[str, object]]  # key, distance and label


def diff(new: Loaded, old_version: int | None, k: int) -> Diff:
    """The keys added and removed, and the k that moved most: by 1 - cosine, or else by distance."""
    folder, version = new.version.folder, new.manifest.version
    if old_version is None:
        if not (earlier := [kept for kept in folder.versions() if kept < version]):
            raise NotFoundError(f"{new.name} has no version before {version} to compare with.")
        old_version = earlier[-1]
    old = Loaded.open(folder, old_version).verified()
    before = {key: place for place, key in enumerate(old.keys)}
    places = np.array([before.pop(key, -1) for key in new.keys], np.int64)
    shared, moved = np.flatnonzero(places >= 0), list[dict[str, object]]()
    if old.manifest.dim == new.manifest.dim:
        distances = np.zeros(len(shared))
        for span in spans(len(shared), 16_384):
            a, b = old.vectors[places[shared[span]]], new.vectors[shared[span]]
            distances[span] = lengths(new.metric.prepare(a) - new.metric.prepare(b))
        if new.metric is Metric.COSINE:
            distances = distances**2 / 2
        for at in np.argsort(-distances, kind="stable")[:k]:
            if distances[at] > 0:
                row = int(new.live_rows[shared[at]])
                moved.append({"key": new.key(row), "distance": float(distances[at]), "label": new.label(row)})
    return {
        "space": new.name,
        "old": old.manifest.version,
        "new": new.manifest.version,
        "added": [new.keys[place] for place in np.flatnonzero(places < 0)],
        "removed": list(before),
        "moved": moved,
    }
