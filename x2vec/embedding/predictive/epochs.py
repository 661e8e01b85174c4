"""The loop around every stochastic-gradient kernel: threads, the falling rate, progress and divergence."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from x2vec.compute.threads import in_threads
from x2vec.core import progress
from x2vec.core.errors import DataError

# step(span, rate, seed) learns from one span and returns a summed loss and the examples in that sum. The
# seed is the epoch's, the same for all its spans.
Step = Callable[[slice, float, int], tuple[float, int]]
Chunk = tuple[slice, float, int]

# The rate falls linearly to this share of its first value.
_FINAL_RATE = 0.004


def run_epochs(
    step: Step,
    spans: Sequence[slice],
    *,
    epochs: int,
    learning_rate: float,
    seed: int,
    threads: int | None,
    weights: Sequence[np.ndarray],
    untrained_loss: float,
    unit: str = "tokens",
    elsewhere: Callable[[Sequence[Chunk]], Iterable[tuple[float, int]]] | None = None,
) -> list[float]:
    """Visit the spans in a new order in each epoch, lock-free on all threads; return each epoch's loss.

    `weights` are the arrays being learnt. `elsewhere` takes the steps of an epoch in place of `step`.
    """
    random = np.random.default_rng(seed)
    total = epochs * sum(span.stop - span.start for span in spans)
    done = 0

    def schedule(epoch_seed: int) -> Iterator[Chunk]:
        nonlocal done
        for span in (spans[i] for i in random.permutation(len(spans))):
            yield span, learning_rate * (1 - (1 - _FINAL_RATE) * done / total), epoch_seed
            done += span.stop - span.start

    diverged = DataError(f"Training diverged at --learning-rate {learning_rate:g}. Try a lower one.")
    losses: list[float] = []
    with progress.task("Training", total, unit) as task:
        for epoch in range(epochs):
            jobs, loss, examples = list(schedule(int(random.integers(2**62)))), 0.0, 0
            results = elsewhere(jobs) if elsewhere else in_threads(lambda job: step(*job), jobs, threads)
            for (span_loss, span_examples), (span, _, _) in zip(results, jobs, strict=True):
                task.advance(span.stop - span.start)
                if not math.isfinite(span_loss):
                    raise diverged
                loss, examples = loss + span_loss, examples + span_examples
            losses.append(loss / max(examples, 1))
            task.note(f"epoch {epoch + 1}/{epochs}, loss {losses[-1]:.3f}")
    if losses[-1] > 2 * untrained_loss or not all(np.isfinite(array).all() for array in weights):
        raise diverged
    return losses
