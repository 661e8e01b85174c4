"""The kernels of the basket method: one draws examples, the other learns from them.

An example is a hidden item t and a context of other items c with shares s. With h = sum(s[c] * inputs[c]),
item j has the logit h . outputs[j] + bias[j], and the loss is -log softmax(logits)[t].

The softmax is sampled (Jean et al. 2015). A batch of examples shares its columns, which are the batch's own
hidden items and some negatives, so a step is three small matrix products. Taking the log of each item's
expected number of columns from its logit removes the bias of that sample.
"""

import math

import numpy as np

from x2vec.compute.jit import inline, kernel
from x2vec.compute.lanes import (
    LANES,
    add,
    combine,
    fma,
    load,
    padded_rows,
    prefetch,
    splat,
    store,
    store_totals,
    take,
    zeros,
)
from x2vec.compute.random import advance, below, seeded
from x2vec.embedding.predictive._sampling import draw
from x2vec.embedding.predictive.basket_context import CONTEXT, CONTEXT_POWER, SESSION_DECAY

BATCH = 8  # the most that `store_totals` sums at once
BLOCK = 2**16  # sequences that share an alias table
_NEVER = -1e30  # the logit of a column that does not count
_SINGLE_PERCENT = 40  # of examples have one item as context, as on a product page


@kernel
def draw_examples(
    ids: np.ndarray,
    offsets: np.ndarray,
    block_table: np.ndarray,
    sequence_table: np.ndarray,
    alias_table: np.ndarray,
    ordered: bool,
    seed: int,
    columns: np.ndarray,
    contexts: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Fill `columns` (batches, BATCH + negatives), and zeroed `contexts` and `shares` (examples, CONTEXT).

    The alias tables draw a block, one of its sequences of two items or more, and negatives. A share of 0
    ends a context.
    """
    state = seeded(seed)
    for batch in range(len(columns)):
        for column in range(BATCH, columns.shape[1]):
            state = advance(advance(state))
            columns[batch, column] = draw(alias_table, state)
    # Each read of a long log waits for memory. In short loops of their own, many of them wait together.
    firsts, sizes = np.empty(len(contexts), np.int64), np.zeros(len(contexts), np.int64)
    hiddens, missing = np.empty(len(contexts), np.int64), len(contexts)
    while missing:  # once, but for rounding in the tables
        for example in range(len(contexts)):
            state = advance(advance(state))
            block = draw(block_table, state) * BLOCK
            state = advance(advance(state))
            hiddens[example] = block + draw(sequence_table[block : block + BLOCK], state)
        missing = 0
        for example in range(len(contexts)):
            if sizes[example] < 2:
                firsts[example] = offsets[hiddens[example]]
                sizes[example] = offsets[hiddens[example] + 1] - firsts[example]
                missing += sizes[example] < 2
    for example in range(len(contexts)):
        state = advance(state)
        hiddens[example] = ordered + below(state, sizes[example] - ordered)
        columns[example // BATCH, example % BATCH] = ids[firsts[example] + hiddens[example]]
    for example in range(len(contexts)):
        first, others, hidden = firsts[example], sizes[example] - 1, hiddens[example]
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
        scale = 1.0 if size == 1 else mass**-CONTEXT_POWER
        for slot in range(size):
            shares[example, slot] *= scale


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
    """One gradient step for each row of `columns` (batches, BATCH + negatives). Returns the summed loss.

    Column q < BATCH is the hidden item of the batch's example q. `inputs` and `outputs` are flat padded
    rows. `decay` (items,) is the weight of the L2 penalty on the rows of an example's own items.
    """
    stride = len(scratch) // (2 * BATCH)
    sums = (0, stride, 2 * stride, 3 * stride, 4 * stride, 5 * stride, 6 * stride, 7 * stride)
    errors = BATCH * stride  # the steps for the sums lie this far behind them
    width = columns.shape[1]
    loss = 0.0
    for batch in range(len(columns)):
        for at in range(len(scratch)):
            scratch[at] = 0.0
        for q in range(BATCH):
            example = batch * BATCH + q
            ahead = min(example + BATCH, len(contexts) - 1)
            for slot in range(CONTEXT):
                if shares[ahead, slot] == 0:
                    break
                prefetch(decay, np.int64(contexts[ahead, slot]), 0)
                prefetch(masks, np.int64(contexts[ahead, slot]), 0)
                for at in range(0, stride, LANES):
                    prefetch(inputs, contexts[ahead, slot] * stride, at)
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
            # A large catalogue's rows come from memory, so each is asked for a batch ahead.
            upcoming = np.int64(columns[min(batch + 1, len(columns) - 1), column])
            prefetch(bias, upcoming, 0)
            prefetch(correction, upcoming, 0)
            prefetch(masks, upcoming, 0)
            shift = (bias[item] - correction[item]) / np.float32(LANES)
            dots = add(zeros(sums), splat(shift))
            for at in range(0, stride, LANES):
                prefetch(outputs, upcoming * stride, at)
                dots = fma(load(scratch, sums, at), load(outputs, item * stride, at), dots)
            store_totals(logits, column * BATCH, dots)
            if masks[item] != (1 << min(column, BATCH)) & 0xFF:
                for q in range(BATCH):
                    if q != column and masks[item] >> q & 1:
                        logits[column * BATCH + q] = _NEVER
        loss += _to_steps(logits, width, rate)

        for column in range(width):
            item = columns[batch, column]
            masks[item] = 0
            g = take(logits, column * BATCH, sums)
            steps = splat(g)
            shrink = splat(-rate * decay[item] if column < BATCH else np.float32(0))
            for at in range(0, stride, LANES):
                old = load(outputs, item * stride, at)
                store(scratch, sums, errors + at, fma(steps, old, load(scratch, sums, errors + at)))
                new = combine(steps, load(scratch, sums, at), fma(shrink, old, old))
                store(outputs, item * stride, at, new)
            bias[item] += g[0] + g[1] + g[2] + g[3] + g[4] + g[5] + g[6] + g[7]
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
    """Turn each example's logits into rate * (one-hot - softmax), in place. Returns the summed loss.

    Lanes hold two columns, and the lanes after the logits one value an example, twice.
    """
    spare = len(logits) - LANES
    for at in range(width * BATCH, spare):
        logits[at] = _NEVER
    # Relative to the hidden item's logit, a sum of exponentials is at least 1 and needs no maximum.
    for q in range(BATCH):
        logits[spare + q] = logits[spare + BATCH + q] = -logits[q * BATCH + q]
    for at in range(0, spare, LANES):
        store(logits, 0, at, add(load(logits, 0, at), load(logits, spare, 0)))
    for at in range(spare):
        # exp(x) as (1 + y + y^2 / 2)^256 with y = x / 256: within 2% on this range, and it vectorises.
        y = min(max(logits[at], np.float32(-20)), np.float32(20)) * np.float32(1 / 256)
        power = np.float32(1) + y * (np.float32(1) + y * np.float32(0.5))
        for _ in range(8):
            power *= power
        logits[at] = power
    masses = zeros(0)
    for at in range(0, spare, LANES):
        masses = add(masses, load(logits, 0, at))
    store(logits, spare, 0, masses)
    product = 1.0
    for q in range(BATCH):
        mass = logits[spare + q] + logits[spare + BATCH + q]
        product *= mass
        logits[spare + q] = logits[spare + BATCH + q] = -rate / mass
    for at in range(0, spare, LANES):
        store(logits, 0, at, fma(load(logits, 0, at), load(logits, spare, 0), zeros(0)))
    for q in range(BATCH):
        logits[q * BATCH + q] += rate
    return math.log(product)


def scratch_for(items: int, dim: int, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The last three arguments of `learn`."""
    logits = np.empty(-(-width * BATCH // LANES) * LANES + LANES, np.float32)
    return padded_rows(2 * BATCH, dim).ravel(), logits, np.zeros(items, np.uint8)
