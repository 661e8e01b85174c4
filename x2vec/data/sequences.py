"""Sentences, baskets and sessions as one value, which every sequence method reads."""

from dataclasses import dataclass, field

import numpy as np

from x2vec.core.errors import DataError


@dataclass(frozen=True)
class Sequences:
    """Sequence `i` is `ids[offsets[i] : offsets[i + 1]]`. A sequence may be empty."""

    ids: np.ndarray  # (tokens,) int32 positions in `keys`
    offsets: np.ndarray  # (sequences + 1,) int64
    keys: list[str]  # by falling count
    counts: np.ndarray  # (len(keys),) int64
    ordered: bool = True  # false for baskets, where position means nothing
    rare: dict[str, int] = field(default_factory=dict)  # keys left out by min_count, with their counts

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def piece(self, span: slice) -> tuple[np.ndarray, np.ndarray]:
        """The `ids` and `offsets` of a run of tokens, as if it stood alone."""
        first, last = self.offsets.searchsorted(span.start, "right"), self.offsets.searchsorted(span.stop)
        return self.ids[span], np.concatenate(
            [[span.start], self.offsets[first:last], [span.stop]]
        ) - span.start


def rank_keys(counts: np.ndarray, min_count: int) -> tuple[np.ndarray, np.ndarray]:
    """The keys that reach `min_count` by falling count (ties in order), and each key's new id or -1."""
    if not counts.any():
        raise DataError("The input holds nothing to learn from.")
    kept = np.flatnonzero(counts >= max(min_count, 1))
    if len(kept) == 0:
        raise DataError(
            f"No key occurs {min_count:,} times (the most frequent occurs {counts.max():,}). "
            "Lower --min-count."
        )
    kept = kept[np.argsort(-counts[kept], kind="stable")]
    new_ids = np.full(len(counts), -1, np.int32)
    new_ids[kept] = np.arange(len(kept))
    return kept, new_ids
