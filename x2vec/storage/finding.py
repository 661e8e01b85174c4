"""Looking keys up by part of their text, or by a misspelling of it."""

import unicodedata
from functools import reduce

import numpy as np

from x2vec.compute.arrow import to_numpy
from x2vec.sql.connection import identifier, literal
from x2vec.storage.lookup import Segment
from x2vec.storage.version import Version

_LONGEST = 200


def _texts(version: Version) -> str:
    row, key, label = (identifier(version.view.names[name]) for name in ("row", "key", "label"))
    return f"(SELECT {row} AS place, {key} AS key, {label} AS label FROM ({version.view.sql}))"


def _lowered(text: str) -> str:
    return f"lower(nfc_normalize({literal(text)}))"


def _matches(segment: Segment, whole: str, words: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that hold all `words`, the share of each that `whole` fills, and whether it begins so."""
    import pyarrow.compute as pc

    columns = [texts.lowered for texts in (segment.keys, segment.labels) if texts is not None]
    rows = None
    for word in words or [""]:
        passing = pc.indices_nonzero(reduce(pc.or_, (pc.match_substring(texts, word) for texts in columns)))
        columns = [texts.take(passing) for texts in columns]
        rows = passing if rows is None else rows.take(passing)
    sizes = [to_numpy(pc.utf8_length(texts)) for texts in columns]
    in_key = to_numpy(pc.find_substring(columns[0], whole))
    in_label = to_numpy(pc.find_substring(columns[-1], whole))
    size = np.where((in_key >= 0) | (sizes[-1] == 0), sizes[0], sizes[-1])
    shares = np.minimum(len(whole) / np.maximum(size, 1), 1)
    return to_numpy(rows).astype(np.int64), shares, (in_key == 0) | (in_label == 0)


def containing(version: Version, text: str, limit: int) -> list[tuple[int, float]]:
    """Rows whose key or label holds every word of `text` in any case, with the share of it that they fill.

    Whole matches come first, then those at the start, and within each the earlier (more frequent) rows.
    """
    # A letter at a time, as Arrow lowers them: Python treats a final sigma and a dotted I apart.
    composed = unicodedata.normalize("NFC", text.strip().encode(errors="replace").decode())
    whole = "".join(letter.lower()[0] for letter in composed)
    parts = [_matches(segment, whole, whole.split()[:20]) for segment in version.segments]
    rows, shares, begins = map(np.concatenate, zip(*parts, strict=True))
    rows[len(parts[0][0]) :] += len(version.base)
    order = np.lexsort((~begins, shares < 1))
    if version.alive is not None:
        order = order[version.alive[rows[order]]]
    return list(zip(rows[order[:limit]].tolist(), shares[order[:limit]].tolist(), strict=True))


def spelt_like(version: Version, text: str) -> list[str]:
    """Up to three keys or labels that are a few edits from `text`, the more frequent first among equals."""
    if len(text) > _LONGEST:
        return []
    edits = 1 + len(text.encode(errors="replace")) // 5
    distance = f"damerau_levenshtein(lower(name), {_lowered(text)})"
    found = version.fetch(
        f"SELECT name FROM (SELECT place, unnest([key, label]) AS name FROM {_texts(version)}) "
        f"WHERE name <> '' AND abs(length(name) - {len(text)}) <= {edits} "
        f"GROUP BY name HAVING {distance} <= {edits} ORDER BY {distance}, min(place) LIMIT 3"
    )
    return list(found["name"].to_pylist())
