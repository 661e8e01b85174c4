"""Choosing and building the index that reaches a recall most cheaply."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from x2vec.compute.blas import blas_threads
from x2vec.compute.threads import thread_count
from x2vec.core import progress
from x2vec.core.errors import UsageError
from x2vec.indexing.index import Index, K
from x2vec.indexing.points import Points
from x2vec.indexing.settings import IndexSettings

if TYPE_CHECKING:
    from x2vec.indexing.engine import Engine

KDTREE_MAX_DIM = 32
_TREE_QUERIES = 50  # a tree has nothing to tune, and fails only where float32 blurs its points
# Below this many dimensions, 4-bit codes save too little to make up for their error.
_FASTSCAN_MIN_DIM = 24


def _engines(points: Points, kind: str, threads: int) -> Iterator[Engine]:
    """The engines to try for a kind, the likeliest to be fastest first."""
    from x2vec.indexing.engines import ENGINES
    from x2vec.indexing.ivf import FastScan, Ivf, make_lists

    if kind != "ivf":
        yield ENGINES[kind].build(points, threads)
        return
    lists = make_lists(points, threads)
    dim = points.vectors.shape[1]
    if dim >= _FASTSCAN_MIN_DIM and _spread_evenly(lists.centroids[:, :dim]):
        yield FastScan.build(points, threads, lists)
    yield Ivf.build(points, threads, lists)


def _spread_evenly(centroids: np.ndarray) -> bool:
    """Whether no few dimensions dominate, as principal components do: each gets the same 4 bits."""
    variances = centroids.var(axis=0, dtype=np.float64)
    return bool(variances.sum() ** 2 > _FASTSCAN_MIN_DIM / 2 * (variances**2).sum())


def build_index(
    points: Points, settings: IndexSettings, threads: int | None = None, examples: np.ndarray | None = None
) -> Index:
    """An index tuned to `settings.recall`, or exact search if that cannot be reached or is as fast.

    `examples` are real queries, for when they are unlike the stored vectors and their combinations.
    """
    info: dict[str, Any] = {"settings": settings.model_dump()}
    exact = Index(points, {"kind": "flat", "recall": 1.0, **info})
    kind, auto = settings.kind.replace("auto", "ivf"), settings.kind == "auto"
    if kind == "kdtree" and points.vectors.shape[1] > KDTREE_MAX_DIM:
        raise UsageError(
            f"A kdtree is slower than exact search above {KDTREE_MAX_DIM} dimensions. Use --kind auto."
        )
    if kind == "flat" or len(points) == 0 or (auto and (len(points) < 5000 or points.cost() < 75)):
        return exact
    if settings.recall == 1 and kind != "kdtree":
        progress.notice("Only exact search is sure of a recall of 1, so the search is exact.")
        return exact

    from x2vec.indexing.engines import ENGINES
    from x2vec.indexing.tuning import QUERIES, sample_trials, tune

    threads = thread_count(threads)
    size = _TREE_QUERIES if kind == "kdtree" else QUERIES
    with progress.task("Sampling exact answers"):
        trials = {"far": sample_trials(points, True, threads, examples, size)}
        if examples is None:
            trials["near"] = sample_trials(points, False, threads, size=size)
    for engine in _engines(points, kind, threads):
        tuned = {}
        with progress.task("Tuning the index"):
            for name, pair in trials.items():
                if (result := tune(engine, points, pair, settings.recall, threads)) is None:
                    break
                tuned[name] = result
        if len(tuned) < len(trials):
            continue
        tuned.setdefault("near", tuned["far"])
        if auto and engine.cost(tuned["near"].parameters) > points.cost():
            return exact
        for name, ((nprobe, candidates), recall) in tuned.items():
            info[name] = {"reach": nprobe, "candidates": candidates, "recall": round(recall, 4)}
        name = next(name for name, known in ENGINES.items() if type(engine) is known)
        recall = round(min(result.recall for result in tuned.values()), 4)
        return Index(points, {"kind": kind, "engine": name, "recall": recall, **info}, engine)
    progress.notice(f"No {kind} index reaches a recall of {settings.recall:g} here, so the search is exact.")
    return exact


def compare_kinds(points: Points, recall: float) -> list[dict[str, Any]]:
    """Build each kind of index in memory, and measure it on one thread with stored vectors as queries."""
    from x2vec.indexing.library import faiss
    from x2vec.indexing.tuning import sample_trials

    queries = sample_trials(points, False, thread_count())[1].queries
    rows = []
    for kind in ["flat", "ivf", "lsh", "hnsw"] + ["kdtree"] * (points.vectors.shape[1] <= KDTREE_MAX_DIM):
        started = time.perf_counter()
        index = build_index(points, IndexSettings.parse({"kind": kind, "recall": recall}))
        built = time.perf_counter() - started
        if index.info["kind"] != kind:
            continue
        with blas_threads(1):
            started = time.perf_counter()
            index.search(queries, K + 1, far=False)
            rate = len(queries) / (time.perf_counter() - started)
        size = faiss.serialize_index(index.engine.index).nbytes if index.engine and index.has_file else 0
        measured = {"queries_per_second": round(rate), "bytes": size, "build_seconds": round(built, 2)}
        rows.append({"kind": kind, "recall": index.info["recall"], **measured})
    return rows
