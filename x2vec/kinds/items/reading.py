"""Reading the sales and the products of a training or an update."""

from dataclasses import dataclass, replace

import pyarrow as pa

from x2vec.core.errors import DataError, UsageError, listed
from x2vec.data.events.catalogue import Catalogue, read_catalogue
from x2vec.data.events.log import Events
from x2vec.data.events.read import Export, read_events
from x2vec.data.events.settings import EventSettings
from x2vec.embedding.settings import ItemSettings
from x2vec.kinds.items.erasure import without_forgotten
from x2vec.kinds.items.history import has_events, stored_labels
from x2vec.kinds.items.sent import with_sent
from x2vec.kinds.job import Job
from x2vec.space.column_types import attribute_types
from x2vec.storage.forgotten import Forgotten
from x2vec.storage.version import Version

ItemJob = Job[EventSettings, ItemSettings]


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
    export = Export(events, labels, rows_read, export.dropped)
    return replace(sales, export=export, covered_updates=tuple(previous.manifest.updates))


def obeying_erasures(job: ItemJob, sales: Sales, events: Events) -> tuple[Sales, Events]:
    """`events` without those of forgotten customers, and `sales` with an account of that."""
    forgotten = Forgotten.read(job.folder)
    kept = without_forgotten(events, job.stored_settings({}), forgotten)
    if kept is not events:  # an item that only they bought would show among the rare ones
        sold = kept.counts > 0
        kept = kept.over([key for key, is_sold in zip(kept.keys, sold.tolist(), strict=True) if is_sold])
    dropped = sales.export.dropped | {"of a forgotten customer": len(events.ids) - len(kept.ids)}
    return replace(sales, export=replace(sales.export, dropped=dropped), forgotten=len(forgotten)), kept


def read(job: ItemJob) -> Sales:
    settings = job.reading
    if getattr(job.settings, "matrix", None) == "users" and settings.user is None:
        raise UsageError("--matrix users needs --user.")
    types = attribute_types(job.previous.version) if job.previous else None
    catalogue = None if settings.attributes is None else read_catalogue(settings, types)
    if catalogue is not None and catalogue.labels is not None:
        settings = settings.model_copy(update={"label": None})
    export = read_events(job.sources, settings, job.settings.threads)
    if catalogue is not None and catalogue.rows.keys().isdisjoint(export.events.keys):
        raise DataError(
            f"None of the items in {catalogue.origin} ({listed(catalogue.rows, 3)}) is among those sold "
            f"({listed(export.events.keys, 3)})."
        )
    return Sales(export, catalogue or _last_catalogue(job))


def _last_catalogue(job: ItemJob) -> Catalogue | None:
    """The names that a catalogue gave, and the products that only it had. Its columns are among the edits."""
    if job.previous is None or not has_events(model := job.previous.version.model):
        return None
    report, learnt = job.previous.manifest.report, len(model["bias"])
    unsold = model["keys"]["key"][learnt - report["inferred_keys"] : learnt].to_pylist()
    is_labelled = report["labels_from"] == "attributes" and job.reading.label is None
    rows = {key: row for row, key in enumerate(unsold)}
    return Catalogue("", rows, pa.table({}), stored_labels(model) if is_labelled else None)
