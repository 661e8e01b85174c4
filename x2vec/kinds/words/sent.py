"""Telling whether a corpus holds the text that was sent by `update`, of which no copy is stored.

Each update leaves digests of a sample of its lines. A digest counts only the line's frequent words, so it is
the same under another --min-count or other phrases.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.compute import digests
from x2vec.compute.arrow import from_numpy, from_texts, to_numpy
from x2vec.compute.threads import row_spans
from x2vec.data.sequences import Sequences
from x2vec.storage.version import Version

_WORDS, _LINES = 1000, 200  # that are kept of each update
_FOUND = 0.8  # the share of those lines by which a corpus holds an update


def _line_digests(text: Sequences, words: list[str]) -> np.ndarray:
    """The sum over each line of the digests of these `words`, also where they are joined into phrases."""
    known = dict(zip(words, digests.of_texts(words).tolist(), strict=True))
    sums = (sum(known.get(word, 0) for word in key.split("_")) % 2**64 for key in text.keys)
    by_id, lines = np.fromiter(sums, np.uint64, len(text.keys)), []
    for span in row_spans(text.offsets, 2**20):
        offsets = text.offsets[span.start : span.stop + 1]
        totals = np.append(np.uint64(0), by_id[text.ids[offsets[0] : offsets[-1]]].cumsum())
        lines.append(np.unique(np.diff(totals[offsets - offsets[0]])))
    return np.unique(np.concatenate(lines))


def with_sample(
    model: Mapping[str, Any], text: Sequences, counts: np.ndarray, update: int
) -> dict[str, pa.Table]:
    """The model's tables of samples, with one of `text`. `counts` are of its keys in all the text so far."""
    used = np.flatnonzero(text.counts)
    frequent = used[np.argsort(-counts[used], kind="stable")[:_WORDS]].tolist()
    words = sorted({word for at in frequent for word in text.keys[at].split("_")})
    lines = _line_digests(text, words)
    samples = {"update_words": from_texts(words), "update_lines": from_numpy(lines[lines > 0][:_LINES])}
    tables = {}
    for name, values in samples.items():
        table = pa.table([from_numpy(np.full(len(values), update)), values], ["update", "value"])
        tables[name] = pa.concat_tables([model[name], table]) if name in model else table
    return tables


def covered_updates(previous: Version, text: Sequences, tokens: int) -> list[str]:
    """The updates of the `previous` version whose text is in this corpus of so many `tokens`."""
    model, covered = previous.model, []
    for update in previous.manifest.updates:
        words, lines = (_sample(model, name, int(update)) for name in ("update_words", "update_lines"))
        if words is None or lines is None:  # format 1 kept none
            is_covered = tokens >= previous.manifest.report["rows"]
        else:
            is_covered = np.isin(to_numpy(lines), _line_digests(text, words.to_pylist())).mean() >= _FOUND
        if is_covered:
            covered.append(update)
    return covered


def _sample(model: Mapping[str, Any], name: str, update: int) -> pa.ChunkedArray | None:
    if name not in model:
        return None
    return model[name]["value"].filter(from_numpy(to_numpy(model[name]["update"]) == update)) or None
