"""Telling whether a corpus holds the text that was sent by `update`, of which no copy is stored.

Each update leaves the counts of the frequent words in a sample of its lines. Lines are compared by those
words that neither reading has left out as rare, so another --min-count, case or phrases changes nothing.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.compute import digests
from x2vec.compute.arrow import from_texts, to_numpy
from x2vec.compute.threads import row_spans
from x2vec.data.sequences import Sequences
from x2vec.storage.version import Version

_WORDS, _LINES = 1000, 200  # that are kept of each update
_FOUND = 0.8  # the share of those lines by which a corpus holds an update
_SAMPLE = "update_sample"  # update, line, word and count. The line -1 lists the words that were counted


def _words(keys: Iterable[str]) -> Iterator[str]:
    return (word for key in keys for word in key.casefold().split("_"))


def _line_digests(text: Sequences, words: list[str]) -> np.ndarray:
    """For each line, the sum of the digests of these `words`, also where they are joined into phrases."""
    known = dict(zip(words, digests.of_texts(words).tolist(), strict=True))
    sums = (sum(known.get(word, 0) for word in _words([key])) % 2**64 for key in text.keys)
    by_id, lines = np.fromiter(sums, np.uint64, len(text.keys)), []
    for span in row_spans(text.offsets, 2**20):
        offsets = text.offsets[span.start : span.stop + 1]
        totals = np.append(np.uint64(0), by_id[text.ids[offsets[0] : offsets[-1]]].cumsum())
        lines.append(np.diff(totals[offsets - offsets[0]]))
    return np.concatenate(lines)


def with_sample(
    model: Mapping[str, Any], text: Sequences, counts: np.ndarray, update: int
) -> dict[str, pa.Table]:
    """The model's table of samples, with one of `text`. `counts` are of its keys in all the text so far."""
    used = np.flatnonzero(text.counts)
    frequent = used[np.argsort(-counts[used], kind="stable")[:_WORDS]].tolist()
    words = set(_words(text.keys[at] for at in frequent)).difference(_words(text.rare))
    rows = [(-1, word, 0) for word in sorted(words)]
    values, lines = np.unique(_line_digests(text, sorted(words)), return_index=True)
    for line in lines[values > 0][:_LINES].tolist():
        ids = text.ids[text.offsets[line] : text.offsets[line + 1]].tolist()
        found = Counter(word for word in _words(map(text.keys.__getitem__, ids)) if word in words)
        rows += [(line, word, count) for word, count in found.items()]
    table = pa.table(
        {
            "update": pa.array(np.full(len(rows), update)),
            "line": pa.array(np.array([line for line, _, _ in rows], np.int64)),
            "word": from_texts([word for _, word, _ in rows]),
            "count": pa.array(np.array([count for _, _, count in rows], np.uint64)),
        }
    )
    return {_SAMPLE: pa.concat_tables([model[_SAMPLE], table]) if _SAMPLE in model else table}


def covered_updates(previous: Version, text: Sequences, tokens: int) -> list[str]:
    """The updates of the `previous` version whose text is in this corpus of so many `tokens`."""
    samples, covered = previous.model.get(_SAMPLE), []
    rare = set(_words(text.rare)) if previous.manifest.updates else set()
    for update in previous.manifest.updates:
        sample = samples and samples.filter(to_numpy(samples["update"]) == int(update))
        # Format 1 kept no sample, and then only the corpus's size can tell.
        if _holds(text, sample, rare) if sample else tokens >= previous.manifest.report["rows"]:
            covered.append(update)
    return covered


def _holds(text: Sequences, sample: pa.Table, rare: set[str]) -> bool:
    words = sample["word"].to_pylist()
    is_compared = np.array([word not in rare for word in words], bool)
    lines, places = np.unique(to_numpy(sample["line"]), return_inverse=True)
    sums = np.zeros(len(lines), np.uint64)
    np.add.at(sums, places, digests.of_texts(words) * to_numpy(sample["count"]) * is_compared)
    found = np.isin(sums[sums > 0], _line_digests(text, sorted(set(words) - rare)))
    return len(found) > 0 and found.mean() >= _FOUND
