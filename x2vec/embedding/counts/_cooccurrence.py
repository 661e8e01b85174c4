"""Counting neighbours one key at a time, so that each row is summed in a dense array that stays cached."""

import numpy as np

from x2vec.compute.jit import kernel
from x2vec.compute.lanes import prefetch


@kernel
def group_positions(text: np.ndarray, start: int, stop: int, keys: int) -> tuple[np.ndarray, np.ndarray]:
    """Counting sort of the positions in [start, stop) by the key there: the groups' bounds, and them."""
    cursors = np.zeros(keys + 2, np.int64)
    for position in range(start, stop):
        cursors[text[position] + 2] += text[position] >= 0
    for key in range(keys):
        cursors[key + 2] += cursors[key + 1]
    out = np.empty(cursors[-1], np.int32)
    for position in range(start, stop):
        key = text[position]
        if key >= 0:
            out[cursors[key + 1]] = position
            cursors[key + 1] += 1
    return cursors[:-1], out


@kernel
def count_rows(
    text: np.ndarray,
    positions: np.ndarray,
    groups: np.ndarray,
    window: int,
    tally: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill one CSR row for each group of positions. A negative id in `text` stops a window.

    `tally` is a zero for each key, and is left so. `indices` needs one spare place.
    """
    used = 0
    for row in range(len(groups) - 1):
        for at in range(groups[row], groups[row + 1]):
            prefetch(text, np.int64(positions[min(at + 12, len(positions) - 1)]), 0)
            for direction in (-1, 1):
                position = np.int64(positions[at])
                for _ in range(window):
                    position += direction
                    key = text[np.uint64(position)]
                    if key < 0:
                        break
                    indices[np.uint64(used)] = key
                    used += tally[np.uint32(key)] == 0
                    tally[np.uint32(key)] += 1
        for entry in range(indptr[row], used):
            counts[entry] = tally[indices[entry]]
            tally[indices[entry]] = 0
        indptr[row + 1] = used


@kernel
def keep_positive(
    lengths: np.ndarray, indices: np.ndarray, data: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> int:
    """Subtract `rows[i] + columns[j]` from a run of CSR rows, and drop what is not above zero, in place."""
    used = stop = 0
    for row in range(len(rows)):
        start, stop, first = stop, stop + lengths[row], used
        for entry in range(start, stop):
            column = indices[np.uint64(entry)]
            value = data[np.uint64(entry)] - rows[row] - columns[np.uint32(column)]
            indices[np.uint64(used)], data[np.uint64(used)] = column, value
            used += value > 1e-6
        lengths[row] = used - first
    return used
