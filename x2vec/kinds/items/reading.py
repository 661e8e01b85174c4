"""Reading the sales and the products of a training or an update."""

from dataclasses import dataclass, fields, replace

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import from_texts
from x2vec.core.errors import UsageError
from x2vec.data import joins
from x2vec.data.events.catalogue import Catalogue, join_catalogue, label_column
from x2vec.data.events.log import Events
from x2vec.data.events.read import Conventions, Export, read_events
from x2vec.data.events.settings import EventSettings
from x2vec.data.tables.read import read_table
from x2vec.data.tables.settings import TableSettings
from x2vec.data.tables.table import Table
from x2vec.data.tables.zones import wall_clock, zone_of
from x2vec.embedding.settings import ItemSettings
from x2vec.kinds.items.erasure import without_forgotten
from x2vec.kinds.items.history import has_events, stored_labels
from x2vec.kinds.items.sent import with_sent
from x2vec.kinds.job import Job
from x2vec.space.column_types import attribute_types
from x2vec.storage.forgotten import Forgotten
from x2vec.storage.version import Version

ItemJob = Job[EventSettings, ItemSettings]
FORGOTTEN, KNOWN = "of a forgotten customer", "already known"  # why rows go


@dataclass(frozen=True)
class Sales:
    export: Export
    catalogue: Catalogue | None
    covered_updates: tuple[str, ...] = ()  # as in `Trained`
    forgotten: int = 0  # as in `Trained`


def read_for_training(job: ItemJob) -> Sales:
    """The input, with the events that the user has sent since and without the customers they have erased."""
    sales, previous = read(job), job.previous
    if previous is not None and previous.manifest.updates:
        sales = _with_sent(sales, previous.version, job.reading.gap_seconds)
    sales, events = obeying_erasures(job, sales, sales.export.events)
    return replace(sales, export=replace(sales.export, events=events))


def _with_sent(sales: Sales, previous: Version, gap: float | None) -> Sales:
    export = sales.export
    if (events := with_sent(export.events, previous, gap)) is None:
        return sales
    labels, new_keys = stored_labels(previous.model), events.keys[len(export.events.keys) :]
    labels = {key: labels[key] for key in new_keys if key in labels} | export.labels
    rows_read = export.rows_read + len(events.ids) - len(export.events.ids)
    export = replace(export, events=events, labels=labels, rows_read=rows_read)
    return replace(sales, export=export, covered_updates=tuple(previous.manifest.updates))


def obeying_erasures(job: ItemJob, sales: Sales, events: Events) -> tuple[Sales, Events]:
    """`events` without those of forgotten customers, and `sales` with an account of that."""
    forgotten = Forgotten.read(job.folder)
    kept = without_forgotten(events, job.stored_settings({}), forgotten)
    if kept is not events:  # an item that only they bought would show among the rare ones
        kept = kept.without_unsold()
    dropped = sales.export.dropped | {FORGOTTEN: len(events.ids) - len(kept.ids)}
    return replace(sales, export=replace(sales.export, dropped=dropped), forgotten=len(forgotten)), kept


def read(job: ItemJob, history: Events | None = None) -> Sales:
    """An update gives the `history` that it will add to, whose conventions and spellings then hold."""
    settings = job.reading
    if getattr(job.settings, "matrix", None) == "users" and settings.user is None:
        raise UsageError("--matrix users needs --user.")
    products = _read_products(settings)
    if products is not None and label_column(products, settings) is not None:
        settings = settings.model_copy(update={"label": None})
    if history is None:
        export = read_events(job.sources, settings, job.settings.threads)
    else:
        export = _read_further(job, settings, history)
    items = export.events.keys
    if history is not None:
        items = list(dict.fromkeys(history.without_unsold().keys + items))
    if products is None:
        return Sales(export, _last_catalogue(job, items))
    types = attribute_types(job.previous.version) if job.previous else None
    return Sales(export, join_catalogue(products, items, job.reading, types))


def _read_products(settings: EventSettings) -> Table | None:
    # The other reading options describe the layout of the sales export, and need not fit this file.
    shared = TableSettings.parse(settings.model_dump(include={"encoding", "decimal", "missing"}))
    return None if settings.attributes is None else read_table(settings.attributes, shared)


def _read_further(job: ItemJob, settings: EventSettings, history: Events) -> Export:
    assert job.previous is not None
    report = job.previous.manifest.report
    known = Conventions(
        **{each.name: report[each.name] for each in fields(Conventions) if each.name in report}
    )
    export = read_events(job.sources, settings, job.settings.threads, known, history)
    events, conventions = export.events, export.conventions
    zone = _common_zone((history, known.time_zone), (events, conventions.time_zone))

    places = joins.partners(from_texts(events.keys), from_texts(history.keys), "The update").tolist()
    spelt = {key: history.keys[at] if at >= 0 else key for key, at in zip(events.keys, places, strict=True)}
    events = replace(events, keys=list(spelt.values())).over(list(dict.fromkeys(spelt.values())))
    labels = {spelt.get(key, key): label for key, label in export.labels.items()}
    return replace(export, events=events, labels=labels, conventions=replace(conventions, time_zone=zone))


def _common_zone(*logs: tuple[Events, str | None]) -> str | None:
    """The first that has a name. Winter's offset in one export and summer's in the next may make one."""
    zones = [zone for _, zone in logs if zone]
    if named := [zone for zone in zones if zone[0] not in "+-"]:
        return named[0]
    if len(set(zones)) < 2:
        return zones[0] if zones else None
    times = [events.times for events, _ in logs if events.times is not None]
    instants = [(np.array([each.min(), each.max()]) * 1e6).astype(np.int64) for each in times]
    offsets = [wall_clock(each, zone) - each for each, zone in zip(instants, zones, strict=True)]
    return zone_of(np.concatenate(instants), np.concatenate(offsets)) or zones[0]


def _last_catalogue(job: ItemJob, items: list[str]) -> Catalogue | None:
    """The names that a catalogue gave, and the products that only it had. Its columns are among the edits."""
    if job.previous is None or not has_events(model := job.previous.version.model):
        return None
    report, learnt = job.previous.manifest.report, len(model["bias"])
    unsold = model["keys"]["key"][learnt - report["inferred_keys"] : learnt].to_pylist()
    places = joins.partners(from_texts(unsold), from_texts(items), "The last --attributes").tolist()
    spelt = {key: items[at] if at >= 0 else key for key, at in zip(unsold, places, strict=True)}
    labels = None
    if report["labels_from"] == "attributes" and job.reading.label is None:
        labels = {spelt.get(key, key): label for key, label in stored_labels(model).items()}
    return Catalogue({key: row for row, key in enumerate(spelt.values())}, pa.table({}), labels)
