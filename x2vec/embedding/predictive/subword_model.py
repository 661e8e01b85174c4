"""Vectors for any spelling, from what `subword.fit` stored. Queries import this: it needs NumPy alone."""

from collections.abc import Mapping, Sequence

import numpy as np

from x2vec.compute.threads import spans

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_LONGEST_WORD = 100  # characters that count


def ngrams(words: Sequence[str], shortest: int, longest: int) -> tuple[np.ndarray, np.ndarray]:
    """The uint64 hash of each run of characters in the words, between marks for their ends; and its word."""
    marked = [f"\2{word[:_LONGEST_WORD]}\3" for word in words]
    codes = np.frombuffer("".join(marked).encode("utf-32-le", "replace"), np.uint32)
    owners = np.repeat(np.arange(len(words), dtype=np.int32), np.array(list(map(len, marked)), np.int64))
    hashes, found = np.zeros(len(codes) + 1, np.uint64), []
    for size in range(1, longest + 1):
        hashes = (hashes[:-1] + codes[size - 1 :] + np.uint64(1)) * _MULTIPLIER
        hashes ^= hashes >> np.uint64(29)
        if size >= shortest:
            inside = owners[: len(hashes)] == owners[size - 1 :]
            found.append((hashes[inside], owners[size - 1 :][inside]))
    return np.concatenate([hashes for hashes, _ in found]), np.concatenate([owners for _, owners in found])


def compose(model: Mapping[str, np.ndarray], words: Sequence[str]) -> np.ndarray:
    """(words, dim) float32 vectors; zero for a word that shares no n-gram with any word of the training."""
    known, starts, members = model["ngrams"], model["ngram_starts"], model["ngram_words"]
    coefficients, centre = model["outputs"][:-1], model["outputs"][-1]
    hashes, owners = ngrams(words, *model["ngram_sizes"].tolist())
    places = np.minimum(known.searchsorted(hashes), len(known) - 1)
    seen = known[places] == hashes
    used, which = np.unique(places[seen], return_inverse=True)
    parts = np.empty((len(used), len(centre)), np.float32)
    for row, (start, stop) in enumerate(zip(starts[used].tolist(), starts[used + 1].tolist(), strict=True)):
        parts[row] = coefficients[members[start:stop]].sum(axis=0)
    vectors = np.zeros((len(words), len(centre)), np.float32)
    for span in spans(len(which), 1 << 16):
        np.add.at(vectors, owners[seen][span], parts[which[span]])
    sizes = np.bincount(owners[seen], minlength=len(words))
    vectors[sizes > 0] = centre + vectors[sizes > 0] / np.sqrt(sizes[sizes > 0, None])
    return vectors
