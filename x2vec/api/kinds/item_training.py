"""Training a space of items."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from x2vec.api.kinds import item_columns, item_report
from x2vec.api.kinds.item_history import event_arrays
from x2vec.api.kinds.item_reading import Sales
from x2vec.api.kinds.item_sent import update_sizes
from x2vec.api.training import Job, rare_table
from x2vec.compute.arrow import from_texts
from x2vec.core import progress
from x2vec.core.errors import DataError
from x2vec.data.events.grouping import by_customer
from x2vec.data.events.log import Events
from x2vec.data.events.read import case_variants
from x2vec.embedding.result import Embedding
from x2vec.recommend.fitting import Mixes, Recipe, fit
from x2vec.recommend.tail import tail_arrays
from x2vec.space.trained import Trained
from x2vec.storage.contents import Contents

_MIX_LASTS = 1.02  # an update keeps the mix until the events have grown by this factor since it was fitted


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

    return learn(job, sales, sales.export.events, sales.export.labels, earlier)


def learn(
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
    mixes = None if learnt is None else _lasting_mixes(job, events)
    model, embedding, held_out = fit(events, frequent, replace(recipe(job), final_embed=final_embed), mixes)

    keys = list(dict.fromkeys([*frequent.keys, *(learnt or ()), *(catalogue.rows if catalogue else ())]))
    labels = labels | (catalogue.labels or {} if catalogue else {})
    names = from_texts([labels.get(key) for key in keys])
    if len(keys) > len(model):
        from x2vec.recommend.cold_start import with_inferred  # it loads scipy

        with progress.task("Inferring new items"):
            attributes = item_columns.attributes(keys, earlier, catalogue)
            # With --per-line, the keys are often the names.
            texts = from_texts(keys) if job.readers[0].per_line and not labels else names
            model = with_inferred(model, [texts, *(attributes.columns if attributes else ())], threads)
    renumbered = frequent if len(frequent.keys) == len(events.keys) else events
    history = renumbered.over(list(dict.fromkeys([*keys, *events.keys])))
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
        "input_rows": item_report.account(sales.export, frequent, events),
        "case_variants": case_variants(events.keys)[:100],
        "most_recommended": item_report.most_recommended(model, len(frequent.keys), keys, labels),
        "labels_from": "attributes" if catalogue and catalogue.labels is not None else None,
        **held_out,
        **embedding.report,
    }
    # Defaults that follow the data's size are chosen again when an update has made it grow.
    chosen = [name for name in embedding.resolved if getattr(job.settings, name) is None]
    tables = {"rare": rare_table(rare), "chosen_by_size": pa.table([from_texts(chosen)], ["id"])}
    return Trained(
        Contents(from_texts(keys), vectors, names if labels else None, None, statistics),
        "cosine",
        job.stored_settings(embedding.resolved),
        {**model.arrays(), **tail, **event_arrays(history, labels), **tables},
        report,
        ("tail",) if tail else (),
        aligned=True,
        catalogue=item_columns.given(catalogue),
        covered_updates=sales.covered_updates,
        updates=update_sizes(history),
        forgotten=sales.forgotten,
    )


def _lasting_mixes(job: Job, events: Events) -> Mixes | None:
    """The previous version's, if a new fit would hold out much the same events."""
    assert job.previous is not None
    report, model = job.previous.manifest.report, job.previous.version.model
    if len(events.ids) > _MIX_LASTS * report.get("held_out", {}).get("of_events", 0):
        return None
    return Mixes(model["mix"], model["customer_mix"], {name: report[name] for name in ("score", "held_out")})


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
