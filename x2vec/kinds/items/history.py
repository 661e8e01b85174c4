"""The events that a space of items keeps in its model, for updates, evaluation, reasons and customers.

The table `keys` lists every item ever seen, the recommender's own first. Only the tables `customers` and
`group_names` can tell whose a basket was.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from x2vec.compute.arrow import contiguous, from_texts
from x2vec.core.errors import UsageError
from x2vec.data.events.log import Events
from x2vec.data.events.pieces import converted, looked_up

if TYPE_CHECKING:
    from x2vec.storage.version import Version

_EVENTS = (
    "event_items",
    "event_offsets",
    "event_times",
    "basket_times",
    "group_names",
    "customers",
    "group_updates",
    "split_by_user",
)


def event_arrays(events: Events, labels: dict[str, str]) -> dict[str, Any]:
    keys = pa.table(
        [from_texts(events.keys), from_texts([labels.get(k) for k in events.keys])], ["key", "label"]
    )
    model: dict[str, Any] = {
        "keys": keys,
        "event_items": converted(events.ids, np.min_scalar_type(len(events.keys))),
        "event_offsets": converted(events.offsets, np.min_scalar_type(len(events.ids))),
        "group_updates": events.updates,
        "split_by_user": np.ones(1, bool) if events.split_by_user else None,
    }
    if events.ordered or events.times is None:
        model["event_times"] = events.times
    else:  # the events of a basket have one time, and no stored basket is empty
        model["basket_times"] = looked_up(events.times, events.offsets[:-1])
    for name, column in ("group_names", events.names), ("customers", events.users):
        model[name] = None if column is None else pa.table([column], ["id"])
    return {name: value for name, value in model.items() if value is not None}


def without_events(model: Mapping[str, Any]) -> dict[str, Any]:
    """What still recommends for a cart."""
    return {name: model[name] for name in model if name not in _EVENTS}


def with_events(model: Mapping[str, Any], events: Events, labels: dict[str, str]) -> dict[str, Any]:
    """The same recommender with another history, whose first keys are the recommender's."""
    return without_events(model) | event_arrays(events, labels)


def has_events(model: Mapping[str, object]) -> bool:
    return "event_items" in model


def require_events(version: Version) -> None:
    if not has_events(version.model):
        raise UsageError(
            f"This copy of {version.folder.name} was made --without-events, so it only recommends for carts. "
            "Use the original."
        )


def stored_texts(model: Mapping[str, Any], table: str, column: str = "id") -> pa.Array | None:
    return contiguous(model[table][column].cast(pa.large_string())) if table in model else None


def is_ordered(settings: Mapping[str, object]) -> bool:
    return settings.get("session") is not None


def stored_events(version: Version) -> Events:
    require_events(version)
    return events_of(version.model, version.manifest.settings)


def events_of(model: Mapping[str, Any], settings: Mapping[str, object]) -> Events:
    events = Events(
        converted(model["event_items"], np.int32),
        converted(model["event_offsets"], np.int64),
        model["keys"]["key"].to_pylist(),
        is_ordered(settings),
        model.get("event_times"),
        stored_texts(model, "group_names"),
        stored_texts(model, "customers"),
        model.get("group_updates"),
        "split_by_user" in model or "customers" not in model,
    )
    return (
        replace(events, times=events.per_event(model["basket_times"])) if "basket_times" in model else events
    )


def stored_labels(model: Mapping[str, Any]) -> dict[str, str]:
    pairs = zip(model["keys"]["key"].to_pylist(), model["keys"]["label"].to_pylist(), strict=True)
    return {key: label for key, label in pairs if label}
