"""The loops over events that NumPy could do only by sorting."""

import numpy as np

from x2vec.compute.jit import kernel
from x2vec.compute.random import seeded


@kernel
def mark_firsts(ids: np.ndarray, offsets: np.ndarray, latest: np.ndarray, marks: np.ndarray) -> None:
    """Mark each item that is the first of its kind in its run. `latest` (items,) is zeroed scratch."""
    for run in range(len(offsets) - 1):
        for place in range(offsets[run], offsets[run + 1]):
            marks[place] = latest[ids[place]] <= run
            latest[ids[place]] = run + 1


@kernel
def hash_texts(data: np.ndarray, offsets: np.ndarray, hashes: np.ndarray) -> None:
    """31 bits for each text: FNV-1a, whose high bits need mixing."""
    for text in range(len(hashes)):
        state = np.uint64(0xCBF29CE484222325)
        for at in range(offsets[text], offsets[text + 1]):
            state = (state ^ np.uint64(data[at])) * np.uint64(0x100000001B3)
        hashes[text] = seeded(np.int64(state)) >> np.uint64(33)
