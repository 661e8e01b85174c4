"""The skip-gram and CBOW updates, with negative sampling.

An input vector v meets output vectors u_j: the centre word's (label 1) and the negatives' (label 0). The
loss is -log s(v.u_0) - sum_j log s(-v.u_j) for the sigmoid s, so with g_j = rate * (label_j - s(v.u_j)) a
step is v += sum_j g_j u_j and u_j += g_j v. All the inputs of a window share its negatives (Ji et al. 2016,
"Parallelizing Word2Vec in Shared and Distributed Memory"), which turns a window into three small matrix
products during which the outputs stay in registers.
"""

import math

import numpy as np

from x2vec.compute.jit import inline, kernel
from x2vec.compute.lanes import (
    LANES,
    accumulate,
    combine,
    fma,
    load,
    prefetch,
    sigmoid,
    splat,
    store,
    store_totals,
    take,
    zeros,
)

# Outputs in one block: three blocks of 8 fill most of AVX-512's 32 registers.
BLOCK = 8
# Inputs in one step, at most. Their gradients add up unchecked, and past a summed rate of about
# `_SUMMED_RATE` the step overshoots and training diverges, so a high rate takes fewer at once.
BATCH = 16
_SUMMED_RATE = 0.4
# The loss costs a logarithm for each pair, so it is measured on every so many windows.
LOSS_EVERY = 256

# The inputs of a step are the rows `rows[low:high]`, given as `(rows, low, high)`: slicing costs too much.
Batch = tuple[np.ndarray, int, int]


@inline
def _score(
    inputs: np.ndarray,
    batch: Batch,
    outputs: np.ndarray,
    block: tuple[int, ...],
    stride: int,
    scores: np.ndarray,
) -> None:
    """scores[i * BLOCK + j] = (input i of the batch) . (output block[j])"""
    rows, low, high = batch
    for i in range(high - low):
        row, sums = rows[np.uint64(low + i)], zeros(block)
        for d in range(0, stride, LANES):
            sums = fma(load(inputs, row, d), load(outputs, block, d), sums)
        store_totals(scores, i * BLOCK, sums)


@inline
def _loss(scores: np.ndarray, count: int, pull: np.ndarray, push: np.ndarray) -> float:
    total = 0.0
    for i in range(count * BLOCK):
        if push[i % BLOCK] != 0:
            margin = scores[i] if pull[i % BLOCK] != 0 else -scores[i]
            total += max(-margin, 0.0) + math.log1p(math.exp(-abs(margin)))
    return total


@inline
def _step(
    inputs: np.ndarray,
    batch: Batch,
    outputs: np.ndarray,
    block: tuple[int, ...],
    stride: int,
    work: tuple[np.ndarray, np.ndarray, np.ndarray],
    measured: bool,
    coming: tuple[np.ndarray, int, tuple[int, ...]],
) -> float:
    """Step by g = pull + push * sigmoid(score), and return the loss if it is `measured`.

    `coming` has an input and a block of outputs that are needed soon and rarely cached. Fetching them a line
    at a time, between the arithmetic, is faster than fetching them at once.
    """
    (rows, low, high), (scores, pull, push), (source, next_input, next_block) = batch, work, coming
    _score(inputs, batch, outputs, block, stride, scores)
    loss = _loss(scores, high - low, pull, push) if measured else 0.0
    for at in range(0, (high - low) * BLOCK, LANES):
        store(scores, 0, at, fma(sigmoid(load(scores, 0, at)), load(push, 0, 0), load(pull, 0, 0)))
    for d in range(0, stride, LANES):
        prefetch(source, next_input, d)
        prefetch(outputs, next_block, d)
        before, change = load(outputs, block, d), zeros(block)
        for i in range(high - low):
            row = rows[np.uint64(low + i)]
            vector, g = load(inputs, row, d), splat(take(scores, i * BLOCK, block))
            change = fma(g, vector, change)
            store(inputs, row, d, combine(g, before, vector))
        accumulate(outputs, block, d, change)
    return loss


@inline
def _average(inputs: np.ndarray, batch: Batch, stride: int, hidden: np.ndarray) -> None:
    """Write the mean of the batch to both rows of `hidden`."""
    rows, low, high = batch
    for d in range(0, stride, LANES):
        mean = zeros(0)
        for i in range(low, high):
            mean = fma(load(inputs, rows[np.uint64(i)], d), splat(1 / (high - low)), mean)
        store(hidden, (0, stride), d, mean)


@inline
def _spread(inputs: np.ndarray, batch: Batch, stride: int, hidden: np.ndarray) -> None:
    """Move every row of the batch as far as the first row of `hidden` has moved from the second."""
    rows, low, high = batch
    for d in range(0, stride, LANES):
        change = fma(load(hidden, stride, d), splat(-1.0), load(hidden, 0, d))
        for i in range(low, high):
            accumulate(inputs, rows[np.uint64(i)], d, change)


@kernel
def train_windows(
    inputs: np.ndarray,
    outputs: np.ndarray,
    stride: int,
    tokens: np.ndarray,
    first: int,
    starts: np.ndarray,
    stops: np.ndarray,
    samples: np.ndarray,
    rate: float,
    hidden: np.ndarray | None,
    shape: tuple[int, ...],
) -> tuple[float, int]:
    """Learn from `Windows`, in place; return the summed loss of a sample of examples, and their number.

    `inputs` and `outputs` are flat padded rows of `stride`. Window i takes the negative `samples[i]`,
    and skips one that is its own centre. The outputs go through in blocks as long as the tuple `shape`.
    `hidden` is two rows for CBOW to work in, or None for skip-gram, which then compiles without it.
    """
    width, negatives, windows = len(shape), samples.shape[1], len(starts)
    rows = np.zeros(len(tokens) + 8, np.int64)
    for p in range(len(tokens)):
        rows[p] = tokens[p] * stride
    # The outputs of four windows in turn, so that they are known, and fetched, two windows early.
    lap = negatives + 1 + BLOCK
    targets, mean = np.zeros(4 * lap, np.int64), (np.zeros(1, np.int64), 0, 1)
    scores = np.zeros(BATCH * BLOCK, np.float32)
    pull, push = np.zeros(LANES, np.float32), np.zeros(LANES, np.float32)
    work = scores, pull, push
    loss, examples, most = 0.0, 0, max(int(min(_SUMMED_RATE / rate, BATCH)), 1)
    for w in range(-2, windows):
        now, soon = (w & 3) * lap, ((w + 2) & 3) * lap
        if w + 2 < windows:
            targets[np.uint64(soon)] = rows[np.uint64(first + w + 2)]
            for j in range(negatives):
                targets[np.uint64(soon + 1 + j)] = samples[np.uint64(w + 2), np.uint64(j)] * stride
        if w < 0:
            continue
        centre, low, high = np.uint64(first + w), starts[np.uint64(w)] + 1, np.int64(stops[np.uint64(w)])
        if low == high:
            continue
        # With the window's first token in the centre's place, the inputs are consecutive.
        own, rows[centre] = rows[centre], rows[np.uint64(low - 1)]
        measured = w % LOSS_EVERY == 0
        examples += measured * (1 if hidden is not None else high - low)
        if hidden is not None:
            _average(inputs, (rows, low, high), stride, hidden)
        for at in range(0, negatives + 1, width):
            block = take(targets, now + at, shape)
            coming = inputs, rows[np.uint64(first + w + 7)], take(targets, soon + at, shape)
            for j in range(width):
                live = (at + j == 0) | ((at + j <= negatives) & (targets[np.uint64(now + at + j)] != own))
                push[j] = push[j + BLOCK] = -rate * live
            pull[0] = pull[BLOCK] = rate * (at == 0)
            if hidden is not None:
                loss += _step(hidden, mean, outputs, block, stride, work, measured, coming)
                continue
            done = low
            while done < high:
                batch = rows, done, min(done + most, high)
                loss += _step(inputs, batch, outputs, block, stride, work, measured, coming)
                done += most
        if hidden is not None:
            _spread(inputs, (rows, low, high), stride, hidden)
        rows[centre] = own
    return loss, examples
