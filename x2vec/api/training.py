"""What every kind of training shares: its inputs, its result, and publishing that result safely."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.api.kinds.registry import KINDS, ability, parse_training
from x2vec.compute import cluster
from x2vec.compute.arrow import from_numpy, from_texts
from x2vec.compute.blas import blas_threads
from x2vec.compute.spill import spilling_to, working_within
from x2vec.compute.threads import default_threads, thread_count
from x2vec.core import progress
from x2vec.core.errors import DamagedError, NotFoundError, UsageError, listed
from x2vec.core.lazy import load
from x2vec.embedding.registry import METHODS, method_name
from x2vec.embedding.result import Embedding
from x2vec.embedding.rotation import rotate_onto
from x2vec.embedding.settings import Limits
from x2vec.space.loaded import Loaded
from x2vec.space.losses import Losses
from x2vec.space.publishing import publish_training, replaced_manifest
from x2vec.space.trained import Trained
from x2vec.storage.checksums import damaged_roles
from x2vec.storage.folder import SpaceFolder
from x2vec.storage.manifest import Manifest
from x2vec.storage.version import Version, open_version
from x2vec.storage.writer import writing


@dataclass(frozen=True)
class Job:
    """What a kind's `train` is given."""

    kind: str
    method: str
    sources: Any
    readers: Sequence[Any]  # the settings of each of `Kind.readers`
    settings: Any  # the method's
    previous: Loaded | None = None  # the version that this one will replace
    folder: SpaceFolder | None = None

    def fit(self, data: Any, *more: Any) -> Embedding:
        return load(METHODS[self.kind][self.method].fit)(data, self.settings, *more)

    def stored_settings(self, resolved: Mapping[str, Any]) -> dict[str, Any]:
        """Every option as it was used, in one flat mapping."""
        dumps = [model.model_dump(mode="json") for model in (*self.readers, self.settings)]
        return {name: value for dump in (*dumps, resolved) for name, value in dump.items()}

    def aligned(self, embedding: Embedding, keys: Sequence[str]) -> Embedding:
        """Rotated onto the previous version, so that vectors used downstream stay comparable."""
        previous, dim = self.previous, embedding.vectors.shape[1]
        if previous is None or (previous.manifest.kind, previous.manifest.dim) != (self.kind, dim):
            return embedding
        shared = [(new, old) for new, key in enumerate(keys) if (old := previous.row_of_key(key)) is not None]
        if not shared:
            return embedding
        new_rows, old_rows = np.array(shared).T
        return rotate_onto(embedding, new_rows, previous.searcher.vectors(old_rows))


def rare_table(rare: Mapping[str, int]) -> pa.Table:
    counts = np.fromiter(rare.values(), np.int64, len(rare))
    return pa.table([from_texts(list(rare)), from_numpy(counts)], ["key", "count"])


def make_job(
    folder: SpaceFolder, kind: str, sources: Any, method: str | None, options: Mapping[str, Any]
) -> Job:
    method = method_name(kind, method)
    *readers, settings = parse_training(kind, method, options)
    return Job(kind, method, sources, readers, settings, _sound_version(folder), folder)


def _sound_version(folder: SpaceFolder) -> Loaded | None:
    """The current version, if there is one to build on. A damaged space can still be trained anew."""
    with suppress(NotFoundError, DamagedError):
        return open_version(folder, None, lambda manifest: _opened_whole(folder, manifest))
    return None


def _opened_whole(folder: SpaceFolder, manifest: Manifest) -> Loaded:
    return Loaded(Version(folder, manifest, damaged_roles(folder, manifest)))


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
    folder: SpaceFolder, job: Job, force: bool, scheduler: Any, run: Callable[[Job], Trained] | None = None
) -> Loaded:
    """Run the job, which takes no lock, and publish its result. `run` replaces the kind's `train`."""
    if scheduler is not None and run is None and not METHODS[job.kind][job.method].spreads:
        able = [name for name, method in METHODS[job.kind].items() if method.spreads]
        raise UsageError(f"--method {job.method} does not use --scheduler. It is for {listed(able)}.")
    if not force:  # what can be refused at once need not wait for the training
        replaced_manifest(folder, job.kind, losses := Losses(folder.name, force))
        losses.settle()
    with _working(folder, job.settings.threads, getattr(job.settings, "memory", None)) as notices:
        with cluster.using(scheduler, job.settings.threads):
            trained = (run or load(KINDS[job.kind].module).train)(job)
        with writing(folder, create=True) as writer:
            return publish_training(writer, job.kind, job.method, trained, "train", notices, force)


def update(folder: SpaceFolder, sources: Any, options: Mapping[str, Any], force: bool) -> Loaded:
    """The lock is held throughout, as the result builds on the current version."""
    with writing(folder) as writer:
        current = Loaded.open(folder).verified()
        kind, method = current.manifest.kind, current.manifest.method
        memory = options.get("memory") or current.manifest.settings.get("memory")
        limits = Limits.parse({"threads": options.get("threads"), "memory": memory})
        with _working(folder, limits.threads, limits.memory) as notices:
            trained = ability(kind, "update", current.name)(current, sources, options)
            return publish_training(writer, kind, method, trained, "update", notices, force)
