"""Training a space of items."""

from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts
from x2vec.core import progress
from x2vec.core.errors import UsageError
from x2vec.data.events.grouping import by_customer
from x2vec.data.events.log import Events
from x2vec.data.events.read import case_variants
from x2vec.embedding.result import Embedding
from x2vec.embedding.settings import TuneSettings
from x2vec.kinds.items import columns as item_columns
from x2vec.kinds.items import report as item_report
from x2vec.kinds.items.history import event_arrays
from x2vec.kinds.items.reading import ItemJob, Sales, read_for_training
from x2vec.kinds.items.recommender.fitting import Recipe, Rerankers, fit, fit_rerankers
from x2vec.kinds.items.recommender.holdout import split
from x2vec.kinds.items.recommender.tail import tail_arrays
from x2vec.kinds.items.refusals import require_enough
from x2vec.kinds.items.sent import update_sizes
from x2vec.kinds.job import Tuner, rare_table
from x2vec.space.trained import Trained
from x2vec.storage.contents import Contents

_RERANKER_LASTS = (
    1.02  # an update keeps the re-ranker until the events have grown by this factor since it was fitted
)


def recipe(job: ItemJob) -> Recipe:
    settings = job.settings
    return Recipe(
        partial(_embed, job), settings.min_count, settings.seed, settings.threads, reranks=settings.mix
    )


def _embed(job: ItemJob, events: Events, start: Embedding | None = None) -> Embedding:
    if job.method_name == "basket":
        return job.fit(events.sequences(), start, events.ages_at(events.offsets[:-1]))
    by_users = getattr(job.settings, "matrix", None) == "users"
    return job.fit((by_customer(events) if by_users else events).sequences())


def train(job: ItemJob, sales: Sales) -> Trained:
    earlier = job.previous.version.contents() if job.previous else None
    return learn(job, sales, sales.export.events, sales.export.labels, earlier)


def tuner(job: ItemJob, settings: TuneSettings) -> Tuner:
    """By NDCG@10 on held-out baskets. Those that `evaluate` tests on are left out."""
    if settings.benchmark is not None:
        raise UsageError("--benchmark is for words. Items are scored on their own held-out baskets.")
    sales = read_for_training(job)
    events = sales.export.events
    require_enough(job, sales.export, events, events.over(events.frequent_keys(job.settings.min_count)))
    held = split(events, job.settings.min_count, np.random.default_rng(job.settings.seed))
    return Tuner(
        lambda trial: fit_rerankers(held.past, recipe(trial)).report["score"] if held else None,
        lambda winner: train(winner, sales),
    )


def learn(
    job: ItemJob,
    sales: Sales,
    events: Events,
    labels: dict[str, str],
    earlier: Contents | None,
    learnt: list[str] | None = None,
) -> Trained:
    """`learnt` lists the items of the recommender that an update continues from."""
    catalogue, threads = sales.catalogue, job.settings.threads
    frequent = events.over(events.frequent_keys(job.settings.min_count))
    require_enough(job, sales.export, events, frequent)
    final_embed = partial(_embed, job, start=_start(job, frequent.keys, learnt))
    rerankers = None if learnt is None else _lasting_rerankers(job, events)
    model, embedding, held_out = fit(
        events, frequent, replace(recipe(job), final_embed=final_embed), rerankers
    )

    keys = list(dict.fromkeys([*frequent.keys, *(learnt or ()), *(catalogue.rows if catalogue else ())]))
    if catalogue is not None and catalogue.labels is not None:
        labels = labels | catalogue.labels
    names = from_texts([labels.get(key) for key in keys])
    if len(keys) > len(model):
        from x2vec.kinds.items.recommender.cold_start import with_inferred  # it loads scipy

        with progress.task("Inferring new items"):
            attributes = item_columns.attributes(keys, earlier, catalogue)
            # With --per-line, the keys are often the names.
            texts = from_texts(keys) if job.reading.per_line and not labels else names
            model = with_inferred(model, [texts, *(attributes.columns if attributes else ())], threads)
    renumbered = frequent if len(frequent.keys) == len(events.keys) else events
    history = renumbered.over(list(dict.fromkeys([*keys, *events.keys])))
    conventions = sales.export.conventions
    statistics = item_columns.statistics(history, len(keys), len(frequent.keys), conventions.time_zone)
    # In a session, what follows an item and what leads to it both say what it is like.
    vectors = model.inputs + model.outputs if model.ordered and job.method_name == "basket" else model.inputs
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
        **{name: value for name, value in asdict(conventions).items() if value},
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
        catalogue=item_columns.given(catalogue),
        covered_updates=sales.covered_updates,
        updates=update_sizes(history),
        forgotten=sales.forgotten,
    )


def _lasting_rerankers(job: ItemJob, events: Events) -> Rerankers | None:
    """The previous version's, if a new fit would hold out much the same events."""
    assert job.previous is not None
    report, model = job.previous.manifest.report, job.previous.version.model
    if len(events.ids) > _RERANKER_LASTS * report.get("held_out", {}).get("of_events", 0):
        return None
    return Rerankers(
        model["mix"], model["customer_mix"], {name: report[name] for name in ("score", "held_out")}
    )


def _start(job: ItemJob, keys: list[str], learnt: list[str] | None) -> Embedding | None:
    """The previous recommender's arrays in the order of `keys`, with zeros for the new items."""
    if learnt is None or job.previous is None or job.method_name != "basket":
        return None
    positions = {key: number for number, key in enumerate(learnt)}
    rows = np.array([positions.get(key, -1) for key in keys])
    arrays = {name: job.previous.version.model[name][rows] for name in ("inputs", "outputs", "bias")}
    for array in arrays.values():
        array[rows < 0] = 0
    return Embedding(arrays.pop("inputs"), arrays)
