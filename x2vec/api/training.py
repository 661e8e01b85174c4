"""What every kind of training shares: its inputs, its result, and publishing that result safely."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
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
from x2vec.core.errors import DataError, NotFoundError, StoreError, UsageError, listed
from x2vec.core.lazy import load
from x2vec.core.metric import Metric
from x2vec.embedding.registry import METHODS, method_name
from x2vec.embedding.result import Embedding
from x2vec.embedding.rotation import rotate_onto
from x2vec.embedding.settings import Limits
from x2vec.indexing.build import KDTREE_MAX_DIM
from x2vec.space import parts
from x2vec.space.loaded import Loaded
from x2vec.storage.contents import Contents
from x2vec.storage.database import model_tables
from x2vec.storage.folder import SpaceFolder, StoreFolder
from x2vec.storage.manifest import Manifest
from x2vec.storage.version import Version
from x2vec.storage.writer import Writer, writing

# A retrain that keeps less than this share of the current version's figure has collapsed.
_COLLAPSE = {"rows": 0.5, "keys": 0.5, "score": 0.7}


@dataclass(frozen=True)
class Job:
    """What a kind's `train` is given."""

    kind: str
    method: str
    sources: Any
    readers: Sequence[Any]  # the settings of each of `Kind.readers`
    settings: Any  # the method's
    previous: Loaded | None = None  # the version that this one will replace
    store: StoreFolder | None = None  # for a kind that draws on other spaces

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


@dataclass(frozen=True)
class Trained:
    """What a kind's `train` or `update` returns."""

    contents: Contents
    metric: str
    settings: dict[str, Any] = field(default_factory=dict)
    # Arrays and Arrow tables. A table `rare` (see `rare_table`) lets an unknown key be explained.
    model: dict[str, Any] = field(default_factory=dict)
    # Plain JSON for `info`. `rows` (input used) and `score` (held out) are watched for a collapse.
    report: dict[str, Any] = field(default_factory=dict)
    searchable: tuple[str, ...] = ()  # model arrays to index; see `parts.with_model_index`
    options: dict[str, Any] = field(default_factory=dict)  # changes to `Manifest.options`
    # The contents with what the user has set on the current version. It is called under the writer's lock,
    # since columns may be set while a training runs.
    keep: Callable[[Trained, Version], Contents] | None = None


def rare_table(rare: Mapping[str, int]) -> pa.Table:
    counts = np.fromiter(rare.values(), np.int64, len(rare))
    return pa.table([from_texts(list(rare)), from_numpy(counts)], ["key", "count"])


def make_job(
    folder: SpaceFolder, kind: str, sources: Any, method: str | None, options: Mapping[str, Any]
) -> Job:
    method = method_name(kind, method)
    *readers, settings = parse_training(kind, method, options)
    previous = None
    with suppress(NotFoundError, StoreError):  # a damaged space can still be trained anew
        previous = Loaded.open(folder)
    return Job(kind, method, sources, readers, settings, previous, folder.store)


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
    with _working(folder, job.settings.threads, getattr(job.settings, "memory", None)) as notices:
        with cluster.using(scheduler, job.settings.threads):
            trained = (run or load(KINDS[job.kind].module).train)(job)
        with writing(folder, create=True) as writer:
            return publish(writer, job.kind, job.method, trained, "train", notices, force)


def update(folder: SpaceFolder, sources: Any, options: Mapping[str, Any]) -> Loaded:
    """The lock is held throughout, as the result builds on the current version."""
    with writing(folder) as writer:
        current = Loaded.open(folder)
        kind, method = current.manifest.kind, current.manifest.method
        memory = options.get("memory") or current.manifest.settings.get("memory")
        limits = Limits.parse({"threads": options.get("threads"), "memory": memory})
        with _working(folder, limits.threads, limits.memory) as notices:
            trained = ability(kind, "update", current.name)(current, sources, options)
            return publish(writer, kind, method, trained, "update", notices, force=True)


def publish(
    writer: Writer,
    kind: str,
    method: str | None,
    trained: Trained,
    action: str,
    notices: list[str],
    force: bool,
) -> Loaded:
    """Make `trained` the current version, keeping what the user has set on the space."""
    contents, current = trained.contents, None
    with suppress(NotFoundError):
        current = writer.folder.manifest()
    if current is not None and current.kind != kind:
        progress.notice(f"{writer.folder.name} held {current.kind}; `x2vec rollback` would bring that back.")
        current = None
    Metric(trained.metric).check_range(contents.vectors, "Nothing was stored: the vectors have")
    if current is not None and trained.keep is not None:
        with suppress(StoreError):  # a damaged space can still be trained anew
            contents = trained.keep(trained, Version(writer.folder, current))
    dim = contents.vectors.shape[1]
    options = {**(current.options if current else {}), **trained.options}
    manifest = Manifest(kind, method, trained.metric, dim, len(contents), trained.settings, trained.report)
    if current is not None and not force:
        _refuse_collapse(writer.folder.name, current, manifest)
    settings = parts.index_settings(current)
    if settings.kind == "kdtree" and dim > KDTREE_MAX_DIM:
        settings = parts.index_settings(None)
    others = {"model": model_tables(trained.model)} if trained.model else {}
    manifest = parts.with_contents(writer, manifest, contents, settings, others)
    for name in trained.searchable:
        manifest = parts.with_model_index(writer, manifest, trained.model, name)
    writer.publish(replace(manifest, notices=list(notices), options=options), action)
    return Loaded.open(writer.folder)


def _refuse_collapse(name: str, current: Manifest, new: Manifest) -> None:
    before, after = ({**manifest.report, "keys": manifest.size} for manifest in (current, new))
    for figure, share in _COLLAPSE.items():
        was, now = before.get(figure), after.get(figure)
        if isinstance(was, int | float) and isinstance(now, int | float) and now < share * was:
            what = "held-out score" if figure == "score" else f"number of {figure}"
            was_text, now_text = (f"{n:,}" if isinstance(n, int) else f"{n:.3g}" for n in (was, now))
            raise DataError(
                f"The {what} fell from {was_text} to {now_text}, so {name} stays at version "
                f"{current.version}. If the input is whole, publish it with --force."
            )
