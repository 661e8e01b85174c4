"""Looking keys up by part of their text, or by a misspelling of it."""

from x2vec.sql.connection import identifier, literal
from x2vec.storage.version import Version

_LONGEST = 200


def _texts(version: Version) -> str:
    row, key, label = (identifier(version.view.names[name]) for name in ("row", "key", "label"))
    return f"(SELECT {row} AS place, {key} AS key, {label} AS label FROM ({version.view.sql}))"


def _lowered(text: str) -> str:
    return f"lower(nfc_normalize({literal(text)}))"


def containing(version: Version, text: str, limit: int) -> list[tuple[int, float]]:
    """Rows whose key or label holds every word of `text` in any case, with the share of it that they fill.

    Whole matches come first, then those at the start, and within each the earlier (more frequent) rows.
    """
    whole, both = _lowered(text.strip()), "lower(key || ' ' || coalesce(label, ''))"
    holds = " AND ".join(f"contains({both}, {_lowered(word)})" for word in text.split()[:20]) or "true"
    matched = f"CASE WHEN contains(lower(key), {whole}) THEN key ELSE coalesce(label, key) END"
    starts = f"starts_with(lower(key), {whole}) OR starts_with(lower(coalesce(label, '')), {whole})"
    found = version.fetch(
        f"SELECT place, least(length({whole}) / greatest(length({matched}), 1), 1) AS share "
        f"FROM {_texts(version)} WHERE {holds} "
        f"ORDER BY share < 1, NOT ({starts}), place LIMIT {min(limit, version.row_count)}"
    )
    return [(row["place"], row["share"]) for row in found.to_pylist()]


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
