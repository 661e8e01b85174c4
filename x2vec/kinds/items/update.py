"""Training a space of items again from what it stores: with new events, or to evaluate it."""

from dataclasses import replace
from typing import Any

from x2vec.compute.spill import working_within
from x2vec.core.errors import UsageError
from x2vec.core.options import flag, given
from x2vec.core.tabular import Report
from x2vec.core.types import Given, Source
from x2vec.data.events.merge import merge
from x2vec.kinds.base import Kind
from x2vec.kinds.items.history import stored_events, stored_labels, stored_texts
from x2vec.kinds.items.reading import KNOWN, obeying_erasures, read
from x2vec.kinds.items.settings import ItemEvaluationSettings
from x2vec.kinds.items.training import learn, recipe
from x2vec.kinds.job import Job
from x2vec.space.loaded import Loaded
from x2vec.space.trained import Trained


def _stored_job(kind: Kind, loaded: Loaded, sources: Source, options: Given) -> Job:
    """The job that made the space, with `options` changed. Its table of products is not read again."""
    method, chosen = str(loaded.manifest.method), stored_texts(loaded.version.model, "chosen_by_size")
    anew = ["attributes", "threads", *(chosen.to_pylist() if chosen else ())]
    settings = loaded.manifest.settings | dict.fromkeys([*anew, *_idle_options(loaded, options)])
    return kind.job(loaded.version.folder, sources, method, settings | given(options), loaded)


def _idle_options(loaded: Loaded, options: Given) -> dict[str, Any]:
    """The stored options that name columns of the table of products, while `options` bring no such table."""
    settings, labelled = loaded.manifest.settings, loaded.manifest.report.get("labels_from") == "attributes"
    names = ["label"] * labelled + ["item"] * settings["per_line"]
    names += ["attributes_key"] * bool(settings.get("attributes_key"))
    idle = [name for name in names if options.get("attributes") is None and options.get(name) is None]
    return {name: settings[name] for name in idle}


def update(kind: Kind, loaded: Loaded, sources: Source, options: Given) -> Trained:
    """Learn from the stored events and the new ones together, continuing from the stored vectors."""
    for name in ("dim", "min_count"):
        if options.get(name) not in (None, loaded.manifest.settings[name]):
            raise UsageError(f"An update cannot change {flag(name)}. Train anew for that.")
    job = _stored_job(kind, loaded, sources, options)
    idle = _idle_options(loaded, options)  # these are kept for the next table of products
    old, earlier = stored_events(loaded.version), loaded.version.contents()
    sales = read(job, old)
    if old.updates is None and loaded.manifest.updates:  # format 1 does not say which events were sent
        old = old.sent_by(loaded.manifest.training)
    events = merge(
        old, sales.export.events.sent_by(loaded.version.folder.next_version()), job.reading.gap_seconds
    )
    known = len(old.ids) + len(sales.export.events.ids) - len(events.ids)
    export = replace(sales.export, dropped={**sales.export.dropped, KNOWN: known})
    sales = replace(sales, export=export, covered_updates=tuple(loaded.manifest.updates))
    sales, events = obeying_erasures(job, sales, events)
    learnt = old.keys[: len(loaded.version.model["bias"])]
    # A day's "damaged" must not rename an item: the name behind more sales stands.
    labels, sold = stored_labels(loaded.version.model), dict(zip(old.keys, old.counts.tolist(), strict=True))
    since = dict(zip(events.keys, events.counts.tolist(), strict=True))
    labels |= {
        k: name for k, name in export.labels.items() if k not in labels or since.get(k, 0) > 2 * sold[k]
    }
    trained = learn(job, sales, events, labels, earlier, learnt)
    report = trained.report | ({"labels_from": "attributes"} if "label" in idle else {})
    return replace(trained, settings=trained.settings | idle, report=report)


def evaluate(kind: Kind, loaded: Loaded, sources: Source, options: Given) -> Report:
    """Train again, as the space was, on all but the latest of its events; compare with baselines on those."""
    from x2vec.kinds.items.recommender import evaluation  # it loads scipy

    settings = ItemEvaluationSettings.parse(options)
    if sources is not None:
        raise UsageError(f"{loaded.name} is evaluated on the events that it was trained on, so name no file.")
    job = _stored_job(kind, loaded, None, {})
    with working_within(job.settings.memory):
        return Report(evaluation.evaluate(stored_events(loaded.version), recipe(job), settings.k))
