"""Refusing a training that has lost nearly all its events, or has nothing to learn from them."""

from x2vec.core.errors import DataError
from x2vec.data.events.log import Events
from x2vec.data.events.read import FILTERED, REPEATED, Export, reasons
from x2vec.kinds.items.reading import FORGOTTEN, KNOWN, ItemJob

_LEAST_USED = 0.1  # of the rows that were meant to be
_LEAST_TOGETHER = 0.01  # of the events: those that have another beside them. Some shops sell mostly singly
_MEANT_TO_GO = FILTERED, REPEATED, FORGOTTEN, KNOWN


def require_enough(job: ItemJob, export: Export, events: Events, frequent: Events) -> None:
    """`events` are all that there is to learn from, and `frequent` are those that pass --min-count."""
    used, min_count = len(frequent.ids), job.settings.min_count
    together = used - int((frequent.lengths == 1).sum())
    group = job.reading.group
    advice = f"Check {'--delimiter' if job.reading.per_line else f'--item and --{group}'}."
    if not together:
        raise DataError(
            f"No two items with {min_count:,} sales (--min-count) occur together in the {len(events):,} "
            f"{group}s, so there is nothing to learn from. {advice}"
        )
    lost = {reason: rows for reason, rows in export.dropped.items() if reason not in _MEANT_TO_GO}
    meant = export.rows_read - export.dropped.get(FILTERED, 0)
    kept = meant - sum(lost.values())
    if kept / meant * used / len(events.ids) < _LEAST_USED:
        lost["of an item below --min-count"] = len(events.ids) - used
        raise DataError(
            f"Nearly all of the {meant:,} rows would be dropped: {reasons(lost)}. {advice} If those are "
            "right, choose the rows that you mean with --rows, or train with a lower --min-count."
        )
    if together < _LEAST_TOGETHER * used:
        raise DataError(
            f"Only {together:,} of {used:,} events share a {group} with another, so there is too little to "
            f"learn from. {advice}"
        )
