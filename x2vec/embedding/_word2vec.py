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
LOSS_EVERY = 64


@inline
def _score(
    inputs: np.ndarray,
    rows: np.ndarray,
    count: int,
    outputs: np.ndarray,
    block: tuple[int, ...],
    stride: int,
    scores: np.ndarray,
) -> None:
    """scores[i * BLOCK + j] = (input rows[i]) . (output block[j])"""
    for i in range(count):
        row, sums = rows[np.uint64(i)], zeros(block)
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
def _descend(
    inputs: np.ndarray,
    rows: np.ndarray,
    count: int,
    outputs: np.ndarray,
    block: tuple[int, ...],
    stride: int,
    scores: np.ndarray,
    pull: np.ndarray,
    push: np.ndarray,
) -> None:
    """Turn the scores into g = pull + push * sigmoid(score), and take the step."""
    for at in range(0, count * BLOCK, LANES):
        store(scores, 0, at, fma(sigmoid(load(scores, 0, at)), load(push, 0, 0), load(pull, 0, 0)))
    for d in range(0, stride, LANES):
        before, change = load(outputs, block, d), zeros(block)
        for i in range(count):
            row = rows[np.uint64(i)]
            vector, g = load(inputs, row, d), splat(take(scores, i * BLOCK, block))
            change = fma(g, vector, change)
            store(inputs, row, d, combine(g, before, vector))
        accumulate(outputs, block, d, change)


@inline
def _average(inputs: np.ndarray, rows: np.ndarray, count: int, stride: int, hidden: np.ndarray) -> None:
    """Write the mean of the input rows to both rows of `hidden`."""
    for d in range(0, stride, LANES):
        mean = zeros(0)
        for i in range(count):
            mean = fma(load(inputs, rows[np.uint64(i)], d), splat(1 / count), mean)
        store(hidden, (0, stride), d, mean)


@inline
def _spread(inputs: np.ndarray, rows: np.ndarray, count: int, stride: int, hidden: np.ndarray) -> None:
    """Move every input row as far as the first row of `hidden` has moved from the second."""
    for d in range(0, stride, LANES):
        change = fma(load(hidden, stride, d), splat(-1.0), load(hidden, 0, d))
        for i in range(count):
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
    noise: np.ndarray,
    rate: float,
    cbow: bool,
    shape: tuple[int, ...],
) -> tuple[float, int]:
    """Learn from `Windows`, in place; return the summed loss of a sample of examples, and their number.

    `inputs` and `outputs` are flat padded rows of `stride`. Window i takes the negatives `noise[i]`,
    and skips one that is its own centre. The outputs go through in blocks as long as the tuple `shape`.
    """
    width, negatives, windows = len(shape), noise.shape[1], len(starts)
    rows, targets = np.empty(len(tokens) + 1, np.int64), np.zeros(negatives + 1 + BLOCK, np.int64)
    origin = np.zeros(1, np.int64)
    scores, hidden = np.zeros(BATCH * BLOCK, np.float32), np.zeros(2 * stride, np.float32)
    pull, push = np.zeros(LANES, np.float32), np.zeros(LANES, np.float32)
    loss, examples, most = 0.0, 0, max(int(min(_SUMMED_RATE / rate, BATCH)), 1)
    for w in range(windows):
        centre, count = first + w, 0
        for p in range(starts[w], stops[w]):
            rows[np.uint64(count)] = tokens[np.uint64(p)] * stride
            count += p != centre
        if count == 0:
            continue
        targets[0] = tokens[centre] * stride
        for j in range(negatives):
            targets[np.uint64(j + 1)] = noise[np.uint64(w), np.uint64(j)] * stride

        # Rows that the next windows will need are rarely in the cache.
        next_output = tokens[min(centre + 2, len(tokens) - 1)] * stride
        next_input = tokens[min(centre + 7, len(tokens) - 1)] * stride
        for d in range(0, stride, LANES):
            prefetch(outputs, next_output, d)
            prefetch(inputs, next_input, d)
        for j in range(negatives):
            row = noise[np.uint64(min(w + 1, windows - 1)), np.uint64(j)] * stride
            for d in range(0, stride, LANES):
                prefetch(outputs, row, d)

        measured = w % LOSS_EVERY == 0
        examples += measured * (1 if cbow else count)
        if cbow:
            _average(inputs, rows, count, stride, hidden)
        for at in range(0, negatives + 1, width):
            block = take(targets, at, shape)
            for j in range(width):
                live = at + j == 0 or (at + j <= negatives and targets[np.uint64(at + j)] != targets[0])
                push[j] = push[j + BLOCK] = -rate * live
            pull[0] = pull[BLOCK] = rate * (at == 0)
            if cbow:
                _score(hidden, origin, 1, outputs, block, stride, scores)
                if measured:
                    loss += _loss(scores, 1, pull, push)
                _descend(hidden, origin, 1, outputs, block, stride, scores, pull, push)
                continue
            for done in range(0, count, most):
                batch, size = rows[done:], min(most, count - done)
                _score(inputs, batch, size, outputs, block, stride, scores)
                if measured:
                    loss += _loss(scores, size, pull, push)
                _descend(inputs, batch, size, outputs, block, stride, scores, pull, push)
        if cbow:
            _spread(inputs, rows, count, stride, hidden)
    return loss, examples
