"""Training and updating a space of items."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from x2vec.api.kinds import item_columns
from x2vec.api.kinds.item_history import event_arrays, stored_events, stored_labels, stored_texts
from x2vec.api.kinds.registry import parse_training
from x2vec.api.loaded import Loaded
from x2vec.api.training import Job, Trained, rare_table
from x2vec.compute.arrow import from_texts
from x2vec.core import progress
from x2vec.core.errors import DataError, UsageError, listed
from x2vec.core.settings import flag
from x2vec.data.events.catalogue import Catalogue, read_catalogue
from x2vec.data.events.grouping import by_customer
from x2vec.data.events.log import Events
from x2vec.data.events.merge import merge
from x2vec.data.events.pieces import working_within
from x2vec.data.events.read import Export, case_variants, read_events
from x2vec.embedding.result import Embedding
from x2vec.recommend import scoring
from x2vec.recommend.cold_start import with_inferred
from x2vec.recommend.fitting import Recipe, fit
from x2vec.recommend.model import HEAD, Recommender
from x2vec.recommend.queries import cart_query
from x2vec.recommend.tail import tail_arrays
from x2vec.storage.contents import Contents, concatenate

_SAMPLED_ITEMS = 1000  # whose recommendations the report counts


@dataclass(frozen=True)
class Sales:
    export: Export
    catalogue: Catalogue | None


def read(job: Job) -> Sales:
    settings = job.readers[0]
    if getattr(job.settings, "matrix", None) == "users" and settings.user is None:
        raise UsageError("--matrix users needs --user.")
    catalogue = None if settings.attributes is None else read_catalogue(settings)
    if catalogue is not None and catalogue.labels is not None:
        settings = settings.model_copy(update={"label": None})
    with working_within(job.settings.memory):
        export = read_events(job.sources, settings, job.settings.threads)
    if catalogue is not None and catalogue.rows.keys().isdisjoint(export.events.keys):
        raise DataError(
            f"None of the items in {catalogue.origin} ({listed(catalogue.rows, 3)}) is among those sold "
            f"({listed(export.events.keys, 3)})."
        )
    return Sales(export, catalogue)


def recipe(job: Job) -> Recipe:
    settings = job.settings
    return Recipe(
        partial(_embed, job), settings.min_count, settings.seed, settings.threads, mixed=settings.mix
    )


def _embed(job: Job, events: Events, start: Embedding | None = None) -> Embedding:
    if job.method == "basket":
        return job.fit(events.sequences(), start, events.ages_at(events.offsets[:-1]))
    return job.fit(
        (by_customer(events) if getattr(job.settings, "matrix", None) == "users" else events).sequences()
    )


def train(job: Job, sales: Sales) -> Trained:
    earlier = (
        job.previous.version.contents() if job.previous and job.previous.manifest.kind == "items" else None
    )
    with working_within(job.settings.memory):
        return _learn(job, sales, sales.export.events, sales.export.labels, earlier)


def stored_job(loaded: Loaded, sources: Any, options: Mapping[str, Any]) -> Job:
    """The job that made the space, with `options` changed. Its table of products is not read again."""
    method, chosen = str(loaded.manifest.method), stored_texts(loaded, "chosen_by_size")
    anew = ["attributes", "threads", *(chosen.to_pylist() if chosen else ())]
    settings = loaded.manifest.settings | dict.fromkeys([*anew, *_idle_options(loaded, options)])
    given = {name: value for name, value in options.items() if value is not None}
    *readers, method_settings = parse_training("items", method, settings | given)
    return Job("items", method, sources, readers, method_settings, loaded)


def _idle_options(loaded: Loaded, options: Mapping[str, Any]) -> dict[str, Any]:
    """The stored options that name columns of the table of products, while `options` bring no such table."""
    settings, labelled = loaded.manifest.settings, loaded.manifest.report.get("labels_from") == "attributes"
    names = ["label"] * labelled + ["item"] * settings["per_line"]
    idle = [name for name in names if options.get("attributes") is None and options.get(name) is None]
    return {name: settings[name] for name in idle}


def update(loaded: Loaded, sources: Any, options: Mapping[str, Any]) -> Trained:
    """Learn from the stored events and the new ones together, continuing from the stored vectors."""
    for name in ("dim", "min_count"):
        if options.get(name) not in (None, loaded.manifest.settings[name]):
            raise UsageError(f"An update cannot change {flag(name)}. Train anew for that.")
    job = stored_job(loaded, sources, options)
    sales, old, earlier = read(job), stored_events(loaded), loaded.version.contents()
    events = merge(old, sales.export.events, job.readers[0].gap_seconds)
    known = len(old.ids) + len(sales.export.events.ids) - len(events.ids)
    export = replace(sales.export, dropped={**sales.export.dropped, "already known": known})
    learnt = old.keys[: len(loaded.version.model["bias"])]
    # A day's "damaged" must not rename an item: the name behind more sales stands.
    labels, sold = stored_labels(loaded), dict(zip(old.keys, old.counts.tolist(), strict=True))
    since = dict(zip(events.keys, events.counts.tolist(), strict=True))
    labels |= {k: name for k, name in export.labels.items() if k not in labels or since[k] > 2 * sold[k]}
    trained = _learn(job, replace(sales, export=export), events, labels, earlier, learnt)
    idle = _idle_options(loaded, options)  # kept for the next table of products
    report = trained.report | ({"labels_from": "attributes"} if "label" in idle else {})
    trained = replace(trained, settings=trained.settings | idle, report=report)

    # What the user removed stays out of the space, and what the user added stays in.
    had, has = earlier.keys.to_pylist(), trained.contents.keys.to_pylist()
    removed, present = set(learnt).difference(had), set(has)
    contents = trained.contents.take(np.flatnonzero([key not in removed for key in has]))
    added = np.flatnonzero([key not in present for key in had])
    return replace(trained, contents=concatenate(contents, earlier.take(added)) if len(added) else contents)


def _learn(
    job: Job,
    sales: Sales,
    events: Events,
    labels: dict[str, str],
    earlier: Contents | None,
    learnt: list[str] | None = None,
) -> Trained:
    """`learnt` lists the items of the recommender that an update continues from."""
    catalogue, threads = sales.catalogue, job.settings.threads
    frequent = events.over(events.frequent_keys(job.settings.min_count))
    if frequent.lengths.max() < 2:
        raise DataError(
            f"No two items with {job.settings.min_count:,} sales (--min-count) occur together, so there is "
            f"nothing to learn from. Check {'--delimiter' if job.readers[0].per_line else 'the columns'}."
        )
    final_embed = partial(_embed, job, start=_start(job, frequent.keys, learnt))
    model, embedding, held_out = fit(events, frequent, replace(recipe(job), final_embed=final_embed))

    keys = list(dict.fromkeys([*frequent.keys, *(learnt or ()), *(catalogue.rows if catalogue else ())]))
    labels = labels | (catalogue.labels or {} if catalogue else {})
    names = from_texts([labels.get(key) for key in keys])
    attributes = item_columns.attributes(keys, earlier, catalogue)
    if len(keys) > len(model):
        with progress.task("Inferring new items"):
            # With --per-line, the keys are often the names.
            texts = from_texts(keys) if job.readers[0].per_line and not labels else names
            model = with_inferred(model, [texts, *(attributes.columns if attributes else ())], threads)
    history = events.over(list(dict.fromkeys([*keys, *events.keys])))
    statistics = item_columns.statistics(history, len(keys), len(frequent.keys))
    # In a session, what follows an item and what leads to it both say what it is like.
    vectors = model.inputs + model.outputs if model.ordered and job.method == "basket" else model.inputs
    vectors = job.aligned(Embedding(vectors), keys).vectors

    tail = tail_arrays(model)
    rare = dict(zip(history.keys[len(keys) :], history.counts[len(keys) :].tolist(), strict=True))
    report = {
        "rows": len(frequent.ids),
        "sessions" if events.ordered else "baskets": len(events),
        "rare_keys": len(rare),
        "inferred_keys": len(keys) - len(frequent.keys),
        "input_rows": _account(sales.export, frequent, events),
        "case_variants": case_variants(events.keys)[:100],
        "most_recommended": _most_recommended(model, len(frequent.keys), keys, labels),
        "labels_from": "attributes" if catalogue and catalogue.labels is not None else None,
        **held_out,
        **embedding.report,
    }
    # Defaults that follow the data's size are chosen again when an update has made it grow.
    chosen = [name for name in embedding.resolved if getattr(job.settings, name) is None]
    tables = {"rare": rare_table(rare), "chosen_by_size": pa.table([from_texts(chosen)], ["id"])}
    return Trained(
        Contents(from_texts(keys), vectors, names if labels else None, attributes, statistics),
        "cosine",
        job.stored_settings(embedding.resolved),
        {**model.arrays(), **tail, **event_arrays(history, labels), **tables},
        report,
        ("tail",) if tail else (),
    )


def _start(job: Job, keys: list[str], learnt: list[str] | None) -> Embedding | None:
    """The previous recommender's arrays in the order of `keys`, with zeros for the new items."""
    if learnt is None or job.previous is None or job.method != "basket":
        return None
    positions = {key: number for number, key in enumerate(learnt)}
    rows = np.array([positions.get(key, -1) for key in keys])
    arrays = {name: job.previous.version.model[name][rows] for name in ("inputs", "outputs", "bias")}
    for array in arrays.values():
        array[rows < 0] = 0
    return Embedding(arrays.pop("inputs"), arrays)


def _account(export: Export, frequent: Events, events: Events) -> list[dict[str, Any]]:
    """What became of each row that was read."""
    dropped = dict(export.dropped)
    left = export.rows_read - sum(dropped.values())
    if export.events is events:
        dropped["of an item below --min-count"] = left - len(frequent.ids)
        outcomes = {"used": len(frequent.ids)}
    else:
        outcomes = {"added": left}
    outcomes |= {f"dropped: {reason}": rows for reason, rows in dropped.items() if rows}
    return [{"rows": rows, "outcome": outcome} for outcome, rows in outcomes.items()]


def _most_recommended(
    model: Recommender, trained: int, keys: list[str], labels: dict[str, str]
) -> list[dict[str, Any]]:
    """The best sellers that are suggested for the largest share of the products: postage, often."""
    sample = np.random.default_rng(0).permutation(trained)[:_SAMPLED_ITEMS]
    allowed, counts = np.arange(len(model)) < HEAD, Counter[int]()
    for item in sample.tolist():
        was, allowed[item] = allowed[item], False
        counts.update(
            scoring.recommend(model, cart_query(np.array([item]), model.ordered), allowed, 10)[0].tolist()
        )
        allowed[item] = was
    return [
        {"key": keys[item], "label": labels.get(keys[item]), "share_of_items": round(count / len(sample), 3)}
        for item, count in counts.most_common(5)
    ]
