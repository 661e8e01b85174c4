"""Going back: to an earlier version as it was, or to an earlier training with today's edits."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from x2vec.compute.arrow import places_in
from x2vec.core import progress
from x2vec.core.errors import DamagedError, NotFoundError, counted, listed, quoted
from x2vec.space import parts
from x2vec.space.format_1 import edits_of, upgraded
from x2vec.space.kind_rules import rules_of
from x2vec.space.loaded import Loaded
from x2vec.space.losses import Losses
from x2vec.space.numbered_rows import DIGESTS, are_row_numbers
from x2vec.space.ownership import Owned, carry_over
from x2vec.space.publishing import kept_index, publish
from x2vec.space.trained import Trained
from x2vec.space.upkeep import repaired
from x2vec.storage.checksums import damaged_roles
from x2vec.storage.contents import joined, same_values
from x2vec.storage.edits import LABEL, Edits, State
from x2vec.storage.folder import SpaceFolder
from x2vec.storage.manifest import Manifest, is_derived
from x2vec.storage.version import Version
from x2vec.storage.writer import Writer, writing


def rollback(folder: SpaceFolder, version: int | None, training: bool = False, force: bool = False) -> Loaded:
    """Publish an earlier version again, under a new number, so that a rollback can itself be undone."""
    with writing(folder) as writer:
        target = folder.manifest(_previous(folder, training) if version is None else version)
        roles = damaged_roles(folder, target)
        if not all(map(is_derived, roles)):
            raise DamagedError(
                f"Version {target.version} of {folder.name} is damaged. `x2vec check` lists the sound ones."
            )
        manifest, losses = repaired(writer, upgraded(writer, target), roles), Losses(folder.name, force)
        if training:
            manifest = _with_current_edits(writer, manifest, losses)
            return publish(writer, manifest, f"rollback to the training of {target.version}", losses)
        undone = ["whatever the damaged version had changed"]
        with suppress(DamagedError):
            current = folder.manifest()
            manifest = replace(manifest, origin=current.origin)
            undone = list(_differences(folder, current, target))
        loaded = publish(writer, manifest, f"rollback to {target.version}", losses)
        if undone:
            progress.notice(
                f"This undoes {'; '.join(undone)}. Another `x2vec rollback {folder.name}` brings that back; "
                "with --training, only the model goes back."
            )
        return loaded


def _previous(folder: SpaceFolder, training: bool) -> int:
    """The version before the current one, or the one that the current training replaced."""
    if not (versions := folder.versions()):
        raise folder.missing()
    first = folder.manifest().training if training else versions[-1]
    if not (earlier := [version for version in versions if version < first]):
        raise NotFoundError(
            f"{folder.name} has no earlier {'training' if training else 'version'} to go back to."
        )
    return earlier[-1]


def _differences(folder: SpaceFolder, current: Manifest, target: Manifest) -> Iterator[str]:
    """What the user owns in `current`, and would not in `target`."""
    now, then = edits_of(folder, current), edits_of(folder, target)
    keys = joined(now.keys, then.keys).unique()
    now, then = now.of(keys), then.of(keys)
    is_added = np.isin(now.states, (State.ADDED, State.LEARNT)) & ~np.isin(
        then.states, (State.ADDED, State.LEARNT)
    )
    if current.training == target.training:  # a key may have been added again, with another vector
        with suppress(DamagedError):
            is_added |= _replaced_again(folder, current, target, now)
    is_removed = (now.states == State.REMOVED) & (then.states != State.REMOVED)
    for what, changed in ("adding", is_added), ("removing", is_removed):
        if changed.any():
            named = listed(keys.filter(changed).to_pylist(), 3)
            yield f"{what} {counted(int(changed.sum()), 'key')} ({named})"
    for name, cells in now.columns.items():
        changed = cells.given
        if name in then.columns:
            changed = changed & ~(
                then.columns[name].given & same_values(then.columns[name].values, cells.values)
            )
        if changed.any():
            title = "the label" if name == LABEL else quoted(cells.name)
            yield f"setting {title} for {counted(int(changed.sum()), 'key')}"
    for name in then.columns.keys() - now.columns.keys() - {LABEL}:
        if not then.columns[name].of_input:
            yield f"dropping {quoted(then.columns[name].name)}"
    if (where := current.options.get("where")) != target.options.get("where"):
        yield "clearing the filter" if where is None else f"the filter {quoted(where)}"
    if parts.index_settings(current) != parts.index_settings(target):
        yield "the choice of index"
    if updates := current.updates.keys() - target.updates.keys():
        rows = sum(current.updates[update] for update in updates)
        yield f"{counted(len(updates), 'update')} of {counted(rows, 'row')}"


def _replaced_again(folder: SpaceFolder, current: Manifest, target: Manifest, now: Edits) -> np.ndarray:
    changed, added = np.zeros(len(now), bool), np.flatnonzero(now.states == State.ADDED)
    if len(added):
        keys = now.take(added).keys.to_pylist()
        first, second = (Loaded(Version(folder, manifest)) for manifest in (current, target))
        changed[added] = first.differs_from(second, keys)
    return changed


def _with_current_edits(writer: Writer, target: Manifest, losses: Losses) -> Manifest:
    """The training of `target`, with what the user owns today in place of what they owned then."""
    folder = writer.folder
    current = folder.manifest()
    owned, earlier = Owned.read(folder, current, losses), Version(folder, target)
    shown, then = earlier.contents(), edits_of(folder, target)
    rows, today = then.of(shown.keys), owned.edits.of(shown.keys)
    # A key that was added then stays only if it is today. If learnt since, it has its added vector again.
    only_added = (rows.states == State.ADDED) & (rows.replaced == 0) & (today.states != State.LEARNT)
    contents = then.taken_off(shown).without(only_added)
    is_same_kind = current.kind == target.kind
    trained = Trained(
        contents,
        target.metric,
        model=earlier.model,
        aligned=is_same_kind and rules_of(target.kind).is_aligned,
        numbered=DIGESTS in earlier.model or are_row_numbers(contents.keys),
    )
    contents, edits = carry_over(owned, trained, losses, is_newer=False)
    was_added = (edits.states == State.LEARNT) & (then.of(edits.keys).states == State.ADDED)
    edits = replace(edits, states=np.where(was_added, np.int8(State.ADDED), edits.states))

    metric = current.options.get("metric", target.metric) if is_same_kind else target.metric
    manifest = replace(target, options=current.options, origin=current.origin, metric=metric)
    # Sent text is not stored: what it taught is the very model that is rolled back.
    if rules_of(current.kind).keeps_events and (updates := current.updates.keys() - target.updates.keys()):
        sent = rules_of(target.kind).with_updates(earlier.model, target.settings, folder, current, updates)
        if sent is None:
            events = counted(sum(current.updates[update] for update in updates), "event")
            losses.add(f"the {events} that you sent by `update`, which do not fit that training")
        else:
            forgotten = min(target.forgotten, current.forgotten)
            manifest = replace(manifest, updates=target.updates | sent.sizes, forgotten=forgotten)
            manifest = parts.with_parts(manifest, {"model": parts.model_part(writer, sent.model)})
    index = kept_index(current, target.dim, losses)
    losses.settle()
    places = places_in(contents.keys, shown.keys)
    moved = (
        (places < 0) | (contents.vectors != shown.vectors[places]).any(axis=1) if len(shown) else places < 0
    )
    keys = contents.keys.filter(moved).to_pylist()
    manifest = parts.with_stale(
        writer, manifest, {role: own.union(keys) for role, own in earlier.stale.items()}
    )
    return parts.with_contents(writer, manifest, contents, edits, index)
