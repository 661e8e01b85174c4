"""Searching a method's settings on held-out data, within a time budget, and training the winner."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import optuna

from x2vec.compute import workers
from x2vec.compute.spill import working_within
from x2vec.core import durations, progress
from x2vec.core.errors import DataError, UsageError
from x2vec.core.options import given
from x2vec.core.types import Given, Source
from x2vec.embedding.settings import TuneSettings
from x2vec.kinds import training
from x2vec.kinds.base import Kind, Range
from x2vec.kinds.job import Job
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


def tune(
    kind: Kind,
    folder: SpaceFolder,
    sources: Source,
    method: str | None,
    options: Given,
    force: bool,
    scheduler: object,
) -> Loaded:
    """Options that the user gave stay as given."""
    if "tune" not in kind.abilities:
        raise kind.unable("tune", folder.name)
    rest = dict(options)
    settings = TuneSettings.take(rest)
    job = training.make_job(kind, folder, sources, method, rest, force)
    if job.method_name not in kind.search_ranges:
        raise UsageError(f"--method {job.method_name} has no settings to tune.")
    ranges = {
        name: span for name, span in kind.search_ranges[job.method_name].items() if rest.get(name) is None
    }
    if not ranges:
        raise UsageError("Every setting that could be tuned was given, so there is nothing to search.")

    def run(job: Job) -> Trained:
        tuner = kind.tune(job, settings)
        trials = _search(job, ranges, tuner.score, settings)
        scored = [trial for trial in trials if trial["score"] is not None]
        best = max(scored, key=lambda trial: trial["score"])
        progress.notice(
            f"Trial {best['trial']} of {len(trials)} scored best, so it is trained on all the data."
        )
        trained = tuner.train(_with(job, {name: best[name] for name in ranges}))
        return replace(
            trained,
            report={**trained.report, "trials": sorted(trials, key=lambda t: -(t["score"] or -math.inf))},
        )

    return training.train(kind, job, force, scheduler, run)


def _with(job: Job, changes: Given) -> Job:
    return replace(
        job, settings=job.settings.parse(job.settings.model_dump(exclude_unset=True) | given(changes))
    )


def _suggest(trial: optuna.Trial, name: str, span: Range) -> object:
    if isinstance(span, list):
        return trial.suggest_categorical(name, span)
    if isinstance(span[0], int):
        return trial.suggest_int(name, span[0], int(span[1]), log=True)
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
    job: Job, ranges: Mapping[str, Range], score: Callable[[Job], float | None], settings: TuneSettings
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

    if remote := workers.current():
        own = job.settings.model_copy(update={"threads": None})
        portable = replace(job, sources=None, settings=own, previous=None)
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
