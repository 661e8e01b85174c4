"""Searching a method's settings on held-out data, within a time budget, and training the winner."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import optuna

from x2vec.api import training
from x2vec.api.kinds.registry import KINDS
from x2vec.api.loaded import Loaded
from x2vec.api.training import Job, Trained
from x2vec.core import durations, progress
from x2vec.core.errors import DataError, UsageError
from x2vec.core.lazy import load
from x2vec.embedding.settings import TuneSettings
from x2vec.storage.folder import SpaceFolder


class _OutOfTimeError(Exception):
    pass


class _Deadline(progress.Reporter, progress.Task):
    """Hears a trial's progress in silence, and ends the trial when the budget is spent."""

    def __init__(self, end: float) -> None:
        self._end = end

    def task(self, title: str, total: float | None, unit: str) -> AbstractContextManager[progress.Task]:
        return nullcontext(self)

    def notice(self, text: str) -> None:
        pass

    def advance(self, amount: float = 1) -> None:
        if time.monotonic() > self._end:
            raise _OutOfTimeError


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


def _search(
    job: Job, ranges: Mapping[str, Any], score: Callable[[Job], float | None], settings: TuneSettings
) -> list[dict[str, Any]]:
    """The first trial is of the defaults, and always runs to its end: the winner never scores below them."""
    budget, trials = durations.seconds(settings.budget), list[dict[str, Any]]()
    end = time.monotonic() + budget
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=job.settings.seed % 2**32, n_startup_trials=5)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    with progress.task("Tuning", budget) as task:
        while not trials or (time.monotonic() < end and len(trials) < settings.trials):
            trial, started = study.ask() if trials else None, time.monotonic()
            chosen = {
                n: _suggest(trial, n, span) if trial else getattr(job.settings, n)
                for n, span in ranges.items()
            }
            try:
                with progress.reporting(_Deadline(end if trial else math.inf), record=False):
                    value = score(_with(job, chosen))
            except _OutOfTimeError:
                break
            except DataError:  # settings that diverge are a finding, unless they are the user's own
                if trial is None:
                    raise
                value = None
            if trial is None and value is None:
                raise DataError(
                    "There is too little data to hold some out, so the settings cannot be compared."
                )
            if trial is not None:
                study.tell(trial, -1.0 if value is None else value)
            seconds = time.monotonic() - started
            trials.append({"trial": len(trials) + 1, "score": value, **chosen, "seconds": round(seconds, 1)})
            task.advance(seconds)
            task.note(f"trial {len(trials)}, best score {max(t['score'] or 0 for t in trials):.4f}")
    return trials
