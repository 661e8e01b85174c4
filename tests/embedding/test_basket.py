import numpy as np
import pytest

from x2vec.compute.lanes import padded_rows
from x2vec.core.errors import DataError
from x2vec.data.sequences import Sequences
from x2vec.embedding.counts import incidence
from x2vec.embedding.counts.settings import ItemSvdSettings
from x2vec.embedding.predictive import basket
from x2vec.embedding.predictive._basket import BATCH, draw_examples, learn, scratch_for
from x2vec.embedding.predictive._sampling import alias_table
from x2vec.embedding.predictive.basket_context import CONTEXT
from x2vec.embedding.predictive.settings import BasketSettings


def sequences_of(baskets, ordered=False):
    ids = np.concatenate(baskets).astype(np.int32)
    offsets = np.cumsum([0, *map(len, baskets)])
    return Sequences(ids, offsets, [str(i) for i in range(ids.max() + 1)], np.bincount(ids), ordered)


def aisles(count=600):
    """Baskets of three from one of four aisles of five items."""
    rng = np.random.default_rng(0)
    return sequences_of([5 * (n % 4) + rng.permutation(5)[:3] for n in range(count)])


def drawn(sequences, batches, negative):
    lengths = np.diff(sequences.offsets)
    tables = (
        *basket.sequence_tables(lambda span: (lengths[span] > 1) * 1.0, len(lengths)),
        alias_table(sequences.counts * 1.0),
    )
    columns = np.empty((batches, BATCH + negative), np.int32)
    contexts, shares = (np.zeros((batches * BATCH, CONTEXT), kind) for kind in (np.int32, np.float32))
    draw_examples(sequences.ids, sequences.offsets, *tables, sequences.ordered, 1, columns, contexts, shares)
    return columns, contexts, shares


def plain_learn(inputs, outputs, bias, correction, columns, contexts, shares, rate, decay):
    loss = 0
    for batch, items in enumerate(columns):
        own = slice(batch * BATCH, (batch + 1) * BATCH)
        sums = np.einsum("qs,qsd->qd", shares[own], inputs[contexts[own]])
        logits = sums @ outputs[items].T + (bias - correction)[items]
        for q, (context, share) in enumerate(zip(contexts[own], shares[own], strict=True)):
            known = np.isin(items, [items[q], *context[share > 0]])
            logits[q, known & (np.arange(len(items)) != q)] = -np.inf
        chances = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
        loss -= np.log(np.diag(chances)).sum()
        steps = rate * (np.eye(*chances.shape) - chances)
        errors = np.zeros_like(sums)
        for column, item in enumerate(items):
            errors += np.outer(steps[:, column], outputs[item])
            outputs[item] += steps[:, column] @ sums - rate * decay[item] * (column < BATCH) * outputs[item]
            bias[item] += steps[:, column].sum()
        for error, context, share in zip(errors, contexts[own], shares[own], strict=True):
            for item, weight in zip(context, share, strict=True):
                inputs[item] += weight * (error - rate * decay[item] * inputs[item])
    return loss


@pytest.mark.parametrize(("items", "dim", "negative"), [(3, 1, 1), (3, 17, 4), (40, 96, 24), (40, 33, 7)])
def test_the_kernel_equals_plain_numpy(items, dim, negative):
    rng = np.random.default_rng(0)
    sequences = sequences_of([np.arange(items), *(rng.permutation(items)[: 2 + n % 20] for n in range(30))])
    examples = drawn(sequences, 6, negative)
    inputs, outputs = padded_rows(items, dim), padded_rows(items, dim)
    inputs[:, :dim], outputs[:, :dim] = rng.normal(0, dim**-0.25, (2, items, dim))
    bias, correction, decay = rng.random((3, items), np.float32)
    plain = [array.astype(float) for array in (inputs, outputs, bias)]

    expected = plain_learn(*plain, correction, *examples, 0.1, decay)
    scratch = scratch_for(items, dim, BATCH + negative)
    loss = learn(
        inputs.ravel(), outputs.ravel(), bias, correction, *examples, np.float32(0.1), decay, *scratch
    )

    assert loss == pytest.approx(expected, rel=1e-3)
    for ours, theirs in zip((inputs, outputs, bias), plain, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize("ordered", [False, True])
def test_a_context_comes_from_the_hidden_items_sequence(ordered):
    columns, contexts, shares = drawn(sequences_of([np.arange(40), [40], [41, 42]], ordered), 200, 1)
    hidden = columns[:, :BATCH].ravel()
    for item, context, share in zip(hidden, contexts, shares, strict=True):
        context = context[share > 0]
        assert len(context)
        assert item not in context
        assert ((context < 40) == (item < 40)).all()
        assert not ordered or context.max() < item
    assert set(hidden) == set(range(43)) - ({0, 40, 41} if ordered else {40})


def test_outputs_predict_the_aisle_and_one_thread_repeats_exactly():
    first, second = (basket.fit(aisles(), BasketSettings(dim=7, epochs=10, threads=1)) for _ in range(2))
    assert np.array_equal(first.vectors, second.vectors)
    assert first.report["loss"][-1] < first.report["loss"][0]
    logits = first.vectors @ first.model["outputs"].T + first.model["bias"]
    assert (np.argsort(-logits)[:, :4] // 5 == np.arange(20)[:, None] // 5).all()


@pytest.mark.parametrize("rate", [5, 1e6])
def test_divergence_names_the_rate(rate):
    with pytest.raises(DataError, match="`learning_rate`"):
        basket.fit(aisles(), BasketSettings(learning_rate=rate, epochs=3))


def test_the_svd_of_baskets_reproduces_the_pair_counts():
    sequences = aisles(60)
    settings = ItemSvdSettings(matrix="baskets", weighting="raw", power=1, dim=20)
    vectors = incidence.fit(sequences, settings).vectors
    matrix = np.zeros((60, 20))
    matrix[np.repeat(np.arange(60), 3), sequences.ids] = 1
    np.testing.assert_allclose(vectors @ vectors.T, matrix.T @ matrix, atol=1e-3)
