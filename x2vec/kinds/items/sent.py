"""The events that the user sent by `update`. They are the user's, until an input covers them."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from x2vec.core import progress
from x2vec.core.errors import UsageError, counted
from x2vec.data.events.log import Events
from x2vec.data.events.merge import basket_hashes, merge
from x2vec.data.events.settings import gap_of
from x2vec.kinds.items.history import has_events, stored_events, stored_labels, with_events
from x2vec.space import parts
from x2vec.space.losses import Losses
from x2vec.storage.manifest import Manifest
from x2vec.storage.version import Version
from x2vec.storage.writer import Writer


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
    if not has_events(previous):
        return None
    history = stored_events(previous)
    sent = _sent(history, previous.manifest.updates)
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
        progress.notice(f"The input lacks {counted(kept, 'event')} that you sent by `update`, which stay.")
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


def with_later_updates(
    writer: Writer,
    manifest: Manifest,
    earlier: Version,
    current: Manifest,
    updates: Collection[str],
    losses: Losses,
) -> Manifest:
    """An `earlier` training, with the events of today's `updates` in its history for the next to learn."""
    try:
        today = Version(writer.folder, current)
        if not has_events(earlier):
            raise UsageError
        history = _merged(
            stored_events(earlier), _sent(stored_events(today), updates), gap_of(manifest.settings)
        )
    except UsageError:
        rows = sum(current.updates[update] for update in updates)
        losses.add(f"the {counted(rows, 'event')} that you sent by `update`, which do not fit that training")
        return manifest
    model = with_events(earlier.model, history, stored_labels(today) | stored_labels(earlier))
    manifest = replace(
        manifest,
        updates=manifest.updates | update_sizes(history),
        forgotten=min(manifest.forgotten, current.forgotten),
    )
    return parts.with_parts(manifest, {"model": parts.model_part(writer, model)})
