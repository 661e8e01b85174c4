"""What the linear models share: a path of penalties, validated on folds."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from x2vec.analysis.prediction.settings import LinearSettings
from x2vec.analysis.prediction.validation import HELD_OUT, Labelled, Predictor, Trials
from x2vec.compute.memory import require_memory
from x2vec.core import progress
from x2vec.core.errors import DataError

Path = Callable[[Labelled, Sequence[float]], Iterator[Predictor]]  # a model for each penalty, in turn

_FOLDS = 5
_LEAST_SPREAD = 1e-6  # of the largest: a coordinate that varies less is rounding


def standardiser(points: np.ndarray, power: float = 1) -> Callable[[np.ndarray], np.ndarray]:
    """At a `power` of 1 every coordinate gets unit variance; at 0 they keep their proportions."""
    mean, spread = points.mean(axis=0, dtype=np.float64), points.std(axis=0, dtype=np.float64)
    spread = np.maximum(spread, _LEAST_SPREAD * spread.max() or 1)
    spread = spread**power * np.sqrt(np.square(spread).mean()) ** (1 - power)
    return lambda rows: (rows - mean) / spread


def require_room(data: Labelled) -> None:
    count, dim = data.points.shape
    outputs = int(data.values.max()) + 1 if data.are_categories else 1
    what = f"A linear model of {count:,} keys and {outputs:,} outputs"
    require_memory(24 * (count * (dim + outputs) + dim * dim), what, "Use --method neighbours.")


def over_folds(path: Path, penalties: Sequence[float], data: Labelled, settings: LinearSettings) -> Trials:
    """Five folds, or as few of them as hold out enough keys."""
    require_room(data)
    penalties = [settings.penalty] if settings.penalty else penalties
    rows: list[np.ndarray] = []
    guesses = []
    with progress.task("Validating", None, "models") as task:
        for learnt, tested in data.extents.folds(_FOLDS, settings.seed):
            found = []
            for predict in path(
                Labelled(data.points[learnt], data.values[learnt], data.extents.take(learnt)), penalties
            ):
                found.append(predict(data.points[tested])[0])
                task.advance()
            rows.append(tested)
            guesses.append(found)
            if sum(map(len, rows)) >= HELD_OUT:
                break
    if not rows:
        raise DataError("The labelled windows all overlap, so none can be held out.")
    return Trials([{"penalty": penalty} for penalty in penalties], np.concatenate(rows), np.hstack(guesses))
