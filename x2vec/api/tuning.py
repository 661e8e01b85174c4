"""Searching a method's settings on held-out data, within a time budget, and training the winner."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import optuna

from x2vec.api import training
from x2vec.api.kinds.registry import KINDS
from x2vec.api.training import Job
from x2vec.compute import cluster
from x2vec.compute.spill import working_within
from x2vec.core import durations, progress
from x2vec.core.errors import DataError, UsageError
from x2vec.core.lazy import load
from x2vec.embedding.settings import TuneSettings
from x2vec.space.loaded import Loaded
from x2vec.space.trained import Trained
from x2vec.storage.folder import SpaceFolder


class _OutOfTimeError(Exception):
    pass


class _Trial(NamedTuple):
    number: int  # Optuna's; -1 for the trial of the defaults
    chosen: dict[str, Any]
    seconds: float  # that it may take, and afterwards that it took
    score: float | None = None


def tune(folder: SpaceFolder, job: Job, settings: TuneSettings, force: bool, scheduler: Any) -> Loaded:
    """A kind that can be tuned has `SEARCH_RANGES`, `read(job)`, `train(job, data)`, and `scorer(job, data,
    settings)`, which returns the function that scores a job. Options that the user gave stay as given."""
    module = load(KINDS[job.kind].module)
    if job.method not in getattr(module, "SEARCH_RANGES", {}):
        raise UsageError(f"--method {job.method} has no settings to tune.")
    ranges = {
        n: r for n, r in module.SEARCH_RANGES[job.method].items() if n not in job.settings.model_fields_set
    }
    if not ranges:
        raise UsageError("Every setting that could be tuned was given, so there is nothing to search.")

    def run(job: Job) -> Trained:
        data = module.read(job)
        trials = _search(job, ranges, module.scorer(job, data, settings), settings)
        best = max(
            (trial for trial in trials if trial["score"] is not None), key=lambda trial: trial["score"]
        )
        progress.notice(
            f"Trial {best['trial']} of {len(trials)} scored best, so it is trained on all the data."
        )
        trained = module.train(_with(job, {name: best[name] for name in ranges}), data)
        return replace(
            trained,
            report={**trained.report, "trials": sorted(trials, key=lambda t: -(t["score"] or -math.inf))},
        )

    return training.train(folder, job, force, scheduler, run)


def _with(job: Job, changes: Mapping[str, Any]) -> Job:
    given = job.settings.model_dump(exclude_unset=True)
    return replace(
        job, settings=job.settings.parse(given | {n: v for n, v in changes.items() if v is not None})
    )


def _suggest(trial: optuna.Trial, name: str, span: Any) -> Any:
    """A list is a set of choices, and a pair is a range on a log scale."""
    if isinstance(span, list):
        return trial.suggest_categorical(name, span)
    if isinstance(span[0], int):
        return trial.suggest_int(name, *span, log=True)
    return float(f"{trial.suggest_float(name, *span, log=True):.2g}")


def _attempt(job: Job, score: Callable[[Job], float | None], trial: _Trial) -> _Trial | None:
    """The trial with its score, or None if its time ran out. It may be on a worker, by another clock."""
    started = time.monotonic()

    def check() -> None:
        if time.monotonic() > started + trial.seconds:
            raise _OutOfTimeError

    try:
        with progress.silent(check), working_within(getattr(job.settings, "memory", None)):
            value = score(_with(job, trial.chosen))
    except _OutOfTimeError:
        return None
    except DataError:  # settings that diverge are a finding, unless they are the user's own
        if trial.number < 0:
            raise
        value = None
    if trial.number < 0 and value is None:
        raise DataError("There is too little data to hold some out, so the settings cannot be compared.")
    return trial._replace(score=value, seconds=time.monotonic() - started)


def _search(
    job: Job, ranges: Mapping[str, Any], score: Callable[[Job], float | None], settings: TuneSettings
) -> list[dict[str, Any]]:
    """The first trial is of the defaults, and always runs to its end: the winner never scores below them.

    On a cluster, each worker runs one trial at a time.
    """
    budget, started, done = durations.seconds(settings.budget), time.monotonic(), list[_Trial]()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=job.settings.seed % 2**32, n_startup_trials=5)
    study = optuna.create_study(direction="maximize", sampler=sampler)

    def proposals() -> Iterator[_Trial]:
        yield _Trial(-1, {name: getattr(job.settings, name) for name in ranges}, math.inf)
        for _ in range(settings.trials - 1):
            if (left := started + budget - time.monotonic()) <= 0:
                return
            asked = study.ask()
            yield _Trial(asked.number, {n: _suggest(asked, n, span) for n, span in ranges.items()}, left)

    if remote := cluster.current():
        own = job.settings.model_copy(update={"threads": None})
        portable = replace(job, sources=None, settings=own, previous=None, folder=None)
        remote.require_room(score, "Sending the data to each worker", "Tune on a part of it.")
        results = remote.map(_attempt, proposals(), (portable, score), depth=1, ordered=False)
    else:
        results = (_attempt(job, score, trial) for trial in proposals())
    with progress.task("Tuning", budget) as task:
        shown = started
        for trial in filter(None, results):
            if trial.number >= 0:
                study.tell(trial.number, -1.0 if trial.score is None else trial.score)
            done.append(trial)
            task.advance(time.monotonic() - shown)
            shown = time.monotonic()
            task.note(f"trial {len(done)}, best score {max(t.score or 0 for t in done):.4f}")
    return [
        {"trial": number, "score": trial.score, **trial.chosen, "seconds": round(trial.seconds, 1)}
        for number, trial in enumerate(sorted(done, key=lambda trial: trial.number), 1)
    ]
