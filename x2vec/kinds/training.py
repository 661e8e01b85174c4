"""Running a training or an update of any kind, and publishing its result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from x2vec.compute import workers
from x2vec.compute.blas import blas_threads
from x2vec.compute.spill import spilling_to, working_within
from x2vec.compute.threads import default_threads, thread_count
from x2vec.core import progress
from x2vec.core.errors import UsageError, listed
from x2vec.core.types import Given, Source
from x2vec.embedding.settings import Limits
from x2vec.kinds.base import Kind, kind_of
from x2vec.kinds.job import Job
from x2vec.space.column_types import input_types
from x2vec.space.loaded import Loaded
from x2vec.space.losses import Losses
from x2vec.space.publishing import publish_training, replaced_manifest, sound_version
from x2vec.space.trained import Trained
from x2vec.storage.folder import SpaceFolder
from x2vec.storage.writer import writing


def make_job(
    kind: Kind, folder: SpaceFolder, sources: Source, method: str | None, options: Given, force: bool
) -> Job:
    job = kind.job(folder, sources, method, options, sound_version(folder, kind.name))
    return job if force or job.previous is None else replace(job, types=input_types(job.previous.version))


@contextmanager
def _working(folder: SpaceFolder, threads: int | None, memory: str | None) -> Iterator[list[str]]:
    """Hold every stage of the enclosed work to `threads` and `memory`, and collect its notices."""
    with (
        progress.recorded_notices() as notices,
        default_threads(thread_count(threads)),
        blas_threads(threads),
        spilling_to(folder.store.path),
        working_within(memory),
    ):
        yield notices


def train(
    kind: Kind, job: Job, force: bool, scheduler: object, run: Callable[[Job], Trained] | None = None
) -> Loaded:
    """Run the job, which takes no lock, and publish its result. `run` replaces the kind's `train`."""
    folder, threads = job.folder, job.settings.threads
    if scheduler is not None and run is None and "dask" not in job.method.abilities:
        able = listed(kind.training().methods.able_to("dask"))
        raise UsageError(f"--method {job.method_name} does not use --scheduler. It is for {able}.")
    if not force:  # what can be refused at once need not wait for the training
        losses = Losses(folder.name, force)
        replaced_manifest(folder, kind.name, losses)
        losses.settle()
    with _working(folder, threads, getattr(job.settings, "memory", None)) as notices:
        with workers.using(scheduler, threads):
            trained = (run or kind.train)(job)
        if not kind.holds_words:  # whose rows become keys only in `embed`
            trained = replace(trained, key_type=kind.key_type(job.sources, trained.settings))
        with writing(folder, create=True) as writer:
            return publish_training(writer, kind.name, job.method_name, trained, "train", notices, force)


def update(folder: SpaceFolder, sources: Source, options: Given, force: bool) -> Loaded:
    """The lock is held throughout, as the result builds on the current version."""
    with writing(folder) as writer:
        current = Loaded.open(folder).verified()
        manifest = current.manifest
        memory = options.get("memory") or manifest.settings.get("memory")
        limits = Limits.parse({"threads": options.get("threads"), "memory": memory})
        with _working(folder, limits.threads, limits.memory) as notices:
            trained = kind_of(current).update(current, sources, options)
            return publish_training(writer, manifest.kind, manifest.method, trained, "update", notices, force)
