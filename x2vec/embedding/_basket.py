"""The kernels of the basket method: one draws examples, the other learns from them.

An example is a hidden item t and a context of other items c with shares s. With h = sum(s[c] * inputs[c]),
item j has the logit h . outputs[j] + bias[j], and the loss is -log softmax(logits)[t].

The softmax is sampled (Jean et al. 2015). A batch of examples shares its columns, which are the batch's own
hidden items and some noise, so a step is three small matrix products. Taking the log of each item's
expected number of columns from its logit removes the bias of that sample.
"""

import math

import numpy as np

from x2vec.compute.jit import inline, kernel
from x2vec.compute.lanes import LANES, combine, fma, load, prefetch, splat, store, store_totals, take, zeros
from x2vec.compute.random import advance, below, seeded
from x2vec.embedding._sampling import draw
from x2vec.embedding.basket_settings import CONTEXT, CONTEXT_POWER, SESSION_DECAY

BATCH = 8  # the most that `store_totals` sums at once
_SINGLE_PERCENT = 40  # of examples have one item as context, as on a product page


@kernel
def draw_examples(
    ids: np.ndarray,
    offsets: np.ndarray,
    sequence_table: np.ndarray,
    noise_table: np.ndarray,
    ordered: bool,
    seed: int,
    columns: np.ndarray,
    contexts: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Fill `columns` (batches, BATCH + noise), and `contexts` and `shares` (batches * BATCH, CONTEXT).

    The two alias tables draw sequences, of two items or more, and noise. A share of 0 ends a context.
    """
    state = seeded(seed)
    for batch in range(len(columns)):
        for column in range(BATCH, columns.shape[1]):
            state = advance(advance(state))
            columns[batch, column] = draw(noise_table, state)
    for example in range(len(contexts)):
        first = others = 0
        while others < 1:  # once, but for rounding in the table
            state = advance(advance(state))
            sequence = draw(sequence_table, state)
            first, others = offsets[sequence], offsets[sequence + 1] - offsets[sequence] - 1
        state = advance(advance(state))
        hidden = 1 + below(state, others) if ordered else below(state, others + 1)
        columns[example // BATCH, example % BATCH] = ids[first + hidden]
        available = hidden if ordered else others
        state = advance(state)
        size = 1 if below(state, 100) < _SINGLE_PERCENT else min(available, CONTEXT)
        weight, mass = 1.0, 0.0
        for slot in range(size):
            state = advance(state)
            if ordered:
                # A lone item may lie a few steps back: that multiplies the pairs that short data offers.
                reach = 1 + below(advance(seeded(state)), min(available, CONTEXT))
                place = hidden - 1 - (below(state, reach) if size == 1 else slot)
            else:
                place = slot if size == available else below(state, available)
                place += place >= hidden
            contexts[example, slot] = ids[first + place]
            shares[example, slot] = weight
            mass += weight
            weight *= SESSION_DECAY if ordered else 1.0
        scale = mass**-CONTEXT_POWER
        for slot in range(CONTEXT):
            shares[example, slot] = shares[example, slot] * scale if slot < size else 0.0


@kernel
def learn(
    inputs: np.ndarray,
    outputs: np.ndarray,
    bias: np.ndarray,
    correction: np.ndarray,
    columns: np.ndarray,
    contexts: np.ndarray,
    shares: np.ndarray,
    rate: np.float32,
    decay: np.ndarray,
    scratch: np.ndarray,
    logits: np.ndarray,
    masks: np.ndarray,
) -> float:
    """One gradient step for each row of `columns` (batches, BATCH + noise). Returns the summed loss.

    Column q < BATCH is the hidden item of the batch's example q. `inputs` and `outputs` are flat padded
    rows; `scratch` is 2 * BATCH such rows, `logits` has BATCH floats a column, and `masks` a zero byte an
    item. `decay` (items,) is the weight of the L2 penalty on the rows of an example's own items.
    """
    stride = len(scratch) // (2 * BATCH)
    sums = (0, stride, 2 * stride, 3 * stride, 4 * stride, 5 * stride, 6 * stride, 7 * stride)
    errors = BATCH * stride  # the steps for the sums lie this far behind them
    width = columns.shape[1]
    loss = 0.0
    for batch in range(len(columns)):
        for at in range(len(scratch)):
            scratch[at] = 0.0
        for column in range(width):
            for at in range(0, stride, LANES):
                prefetch(outputs, columns[batch, column] * stride, at)
        for q in range(BATCH):
            example = batch * BATCH + q
            # Items known to be in the basket are never offered, so they are no rivals of the hidden one.
            masks[columns[batch, q]] |= 1 << q
            for slot in range(CONTEXT):
                if shares[example, slot] == 0:
                    break
                masks[contexts[example, slot]] |= 1 << q
                row, share = contexts[example, slot] * stride, splat(shares[example, slot])
                for at in range(0, stride, LANES):
                    total = fma(share, load(inputs, row, at), load(scratch, q * stride, at))
                    store(scratch, q * stride, at, total)

        for column in range(width):
            item = columns[batch, column]
            dots = zeros(sums)
            for at in range(0, stride, LANES):
                dots = fma(load(scratch, sums, at), load(outputs, item * stride, at), dots)
            store_totals(logits, column * BATCH, dots)
            shift = bias[item] - correction[item]
            hide = np.int32(masks[item] & ~(1 << column if column < BATCH else 0))
            for q in range(BATCH):
                logits[column * BATCH + q] += np.float32(-1e4) if hide >> q & 1 else shift
        loss += _to_steps(logits, width, rate)

        for column in range(width):
            item = columns[batch, column]
            masks[item] = 0
            steps = splat(take(logits, column * BATCH, sums))
            shrink = splat(-rate * decay[item] if column < BATCH else np.float32(0))
            for at in range(0, stride, LANES):
                old = load(outputs, item * stride, at)
                store(scratch, sums, errors + at, fma(steps, old, load(scratch, sums, errors + at)))
                new = combine(steps, load(scratch, sums, at), fma(shrink, old, old))
                store(outputs, item * stride, at, new)
            step = np.float32(0)
            for q in range(BATCH):
                step += logits[column * BATCH + q]
            bias[item] += step
        for q in range(BATCH):
            example = batch * BATCH + q
            for slot in range(CONTEXT):
                if shares[example, slot] == 0:
                    break
                masks[contexts[example, slot]] = 0
                row, share = contexts[example, slot] * stride, splat(shares[example, slot])
                shrink = splat(-rate * decay[contexts[example, slot]] * shares[example, slot])
                for at in range(0, stride, LANES):
                    old = load(inputs, row, at)
                    new = fma(share, load(scratch, q * stride, errors + at), fma(shrink, old, old))
                    store(inputs, row, at, new)
    return loss


@inline
def _to_steps(logits: np.ndarray, width: int, rate: np.float32) -> float:
    """Turn each example's logits into rate * (one-hot - softmax), in place. Returns the summed loss."""
    loss = 0.0
    # Relative to the hidden item's logit, a sum of exponentials is at least 1 and needs no maximum.
    own = (logits[0], logits[9], logits[18], logits[27], logits[36], logits[45], logits[54], logits[63])
    for q in range(BATCH):
        for column in range(width):
            logits[column * BATCH + q] -= own[q]
    for at in range(width * BATCH):
        # exp(x) as (1 + y + y^2 / 2)^256 with y = x / 256: within 2% on this range, and it vectorises.
        y = min(max(logits[at], np.float32(-20)), np.float32(20)) * np.float32(1 / 256)
        power = np.float32(1) + y * (np.float32(1) + y * np.float32(0.5))
        for _ in range(8):
            power *= power
        logits[at] = power
    for q in range(BATCH):
        mass = np.float32(0)
        for column in range(width):
            mass += logits[column * BATCH + q]
        loss += math.log(mass)
        scale = -rate / mass
        for column in range(width):
            logits[column * BATCH + q] *= scale
        logits[q * BATCH + q] += rate
    return loss
