"""Training a space of items again from what it stores: with new events, or to evaluate it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from x2vec.api.kinds.item_history import stored_events, stored_labels, stored_texts
from x2vec.api.kinds.item_reading import obeying_erasures, read
from x2vec.api.kinds.item_training import learn
from x2vec.api.kinds.registry import parse_training
from x2vec.api.training import Job
from x2vec.core.errors import UsageError
from x2vec.core.settings import flag
from x2vec.data.events.merge import merge
from x2vec.space.loaded import Loaded
from x2vec.space.trained import Trained


def stored_job(loaded: Loaded, sources: Any, options: Mapping[str, Any]) -> Job:
    """The job that made the space, with `options` changed. Its table of products is not read again."""
    method, chosen = str(loaded.manifest.method), stored_texts(loaded.version, "chosen_by_size")
    anew = ["attributes", "threads", *(chosen.to_pylist() if chosen else ())]
    settings = loaded.manifest.settings | dict.fromkeys([*anew, *_idle_options(loaded, options)])
    given = {name: value for name, value in options.items() if value is not None}
    *readers, method_settings = parse_training("items", method, settings | given)
    return Job("items", method, sources, readers, method_settings, loaded, loaded.version.folder)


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
    idle = _idle_options(loaded, options)  # these are kept for the next table of products
    old, sales, earlier = stored_events(loaded.version), read(job), loaded.version.contents()
    if old.updates is None and loaded.manifest.updates:  # format 1 does not say which events were sent
        old = old.sent_by(loaded.manifest.training)
    events = merge(
        old, sales.export.events.sent_by(loaded.version.folder.next_version()), job.readers[0].gap_seconds
    )
    known = len(old.ids) + len(sales.export.events.ids) - len(events.ids)
    export = replace(sales.export, dropped={**sales.export.dropped, "already known": known})
    sales = replace(sales, export=export, covered_updates=tuple(loaded.manifest.updates))
    sales, events = obeying_erasures(job, sales, events)
    learnt = old.keys[: len(loaded.version.model["bias"])]
    # A day's "damaged" must not rename an item: the name behind more sales stands.
    labels, sold = stored_labels(loaded.version), dict(zip(old.keys, old.counts.tolist(), strict=True))
    since = dict(zip(events.keys, events.counts.tolist(), strict=True))
    labels |= {
        k: name for k, name in export.labels.items() if k not in labels or since.get(k, 0) > 2 * sold[k]
    }
    trained = learn(job, sales, events, labels, earlier, learnt)
    report = trained.report | ({"labels_from": "attributes"} if "label" in idle else {})
    return replace(trained, settings=trained.settings | idle, report=report)
