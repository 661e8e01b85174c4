"""The events that the user sent by `update`. They are the user's, until an input covers them."""

from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np

from x2vec.core import progress
from x2vec.core.errors import UsageError, counted
from x2vec.data.events.log import Events
from x2vec.data.events.merge import basket_hashes, merge
from x2vec.data.events.settings import gap_of
from x2vec.kinds.items.history import events_of, has_events, stored_events, stored_labels, with_events
from x2vec.space.kind_rules import Sent
from x2vec.storage.folder import SpaceFolder
from x2vec.storage.manifest import Manifest
from x2vec.storage.version import Version, sound_model


def update_sizes(events: Events) -> dict[str, int]:
    """For `Manifest.updates`."""
    if events.updates is None:
        return {}
    updates, places = np.unique(events.updates, return_inverse=True)
    sizes = np.bincount(places, events.lengths).astype(int)
    return {
        str(update): size for update, size in zip(updates.tolist(), sizes.tolist(), strict=True) if update
    }


def _sent(history: Events, updates: Collection[str]) -> Events:
    """Those of `history` that these updates brought. Format 1 does not say which, so there all may be."""
    numbers = list(map(int, updates))
    if history.updates is None:
        return history.sent_by(numbers[0])
    return history.groups(np.flatnonzero(np.isin(history.updates, numbers)))


def _merged(events: Events, sent: Events, gap: float | None) -> Events:
    return merge(events, sent.over(sent.frequent_keys(1)), gap) if len(sent.ids) else events


def with_sent(events: Events, previous: Version, gap: float | None) -> Events | None:
    """A new input's `events`, with what was sent to the `previous` version and is not covered by them.

    None if the two cannot be joined, as baskets and sessions cannot.
    """
    if not has_events(previous.model):
        return None
    history = stored_events(previous)
    sent = all_sent = _sent(history, previous.manifest.updates)
    if sent.times is not None and events.times is not None:
        sent = _newer(sent, events.times)
    try:
        merged = _merged(events, sent, gap)
    except UsageError:
        return None
    if merged.names is None and merged.updates is not None:
        merged = _without_surplus(merged, events, history)
    if history.updates is None and history.times is None and len(merged.ids) > len(events.ids):
        return None  # what the input lacks may have been sent, or may have left its window
    if kept := len(merged.ids) - len(events.ids):
        progress.notice(f"{counted(kept, 'event')} that you sent by `update` stay, beside the input's.")
    if sent is not all_sent and (lost := len(_merged(events, all_sent, gap).ids) - len(merged.ids)) > 0:
        progress.notice(
            f"The input covers the time of {counted(lost, 'sent event')} that it lacks, so they go."
        )
    return merged


def _newer(sent: Events, times: np.ndarray) -> Events:
    """Those from the end of the input on. One mistyped year in the input must not make them all look old."""
    assert sent.times is not None
    end = np.max(times, where=times <= sent.times.max(initial=-np.inf), initial=-np.inf)
    newer = sent.where((sent.times >= end) & (end > -np.inf))
    return newer.groups(np.flatnonzero(newer.lengths))


def _without_surplus(merged: Events, events: Events, history: Events) -> Events:
    """Lines have no ids, so the input covers a sent basket if it has as many like it as the history has."""
    assert merged.updates is not None
    keys, sent = list(dict.fromkeys(merged.keys + history.keys)), np.flatnonzero(merged.updates)
    hashes = basket_hashes(merged.only(sent).over(keys))
    known, brought = (basket_hashes(each.over(keys)) for each in (history, events))
    lacking = Counter(known[np.isin(known, hashes)].tolist())
    lacking.subtract(brought[np.isin(brought, hashes)].tolist())
    kept = np.ones(len(merged), bool)
    for group, basket in zip(sent.tolist(), hashes.tolist(), strict=True):
        kept[group] = lacking[basket] > 0
        lacking[basket] -= 1
    return merged.groups(np.flatnonzero(kept))


def with_updates(
    model: Mapping[str, object],
    settings: Mapping[str, object],
    folder: SpaceFolder,
    current: Manifest,
    updates: Collection[str],
) -> Sent | None:
    """The events join the model's history, for the next update to learn. Only the model need be sound."""
    if not has_events(model) or (today := sound_model(folder, current)) is None or not has_events(today):
        return None
    try:
        sent = _sent(events_of(today, current.settings), updates)
        history = _merged(events_of(model, settings), sent, gap_of(settings))
    except UsageError:
        return None
    return Sent(
        with_events(model, history, stored_labels(today) | stored_labels(model)), update_sizes(history)
    )
