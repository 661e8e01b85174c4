"""Reading the sales and the products of a training or an update."""

from dataclasses import dataclass

from x2vec.api.training import Job
from x2vec.core.errors import DataError, UsageError, listed
from x2vec.data.events.catalogue import Catalogue, read_catalogue
from x2vec.data.events.read import Export, read_events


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
    export = read_events(job.sources, settings, job.settings.threads)
    if catalogue is not None and catalogue.rows.keys().isdisjoint(export.events.keys):
        raise DataError(
            f"None of the items in {catalogue.origin} ({listed(catalogue.rows, 3)}) is among those sold "
            f"({listed(export.events.keys, 3)})."
        )
    return Sales(export, catalogue)
