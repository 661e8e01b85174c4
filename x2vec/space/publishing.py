"""Making a new version the current one. Every change of a space ends here."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from x2vec.compute.arrow import places_in
from x2vec.core.errors import DamagedError, DataError, NotFoundError, UsageError, counted, quoted
from x2vec.core.metric import Metric
from x2vec.indexing.build import KDTREE_MAX_DIM
from x2vec.indexing.settings import IndexSettings
from x2vec.space import parts
from x2vec.space.kind_rules import rules_of
from x2vec.space.loaded import Loaded
from x2vec.space.losses import Losses
from x2vec.space.numbered_rows import DIGESTS, digests_of
from x2vec.space.ownership import Owned, carry_over, without_damage
from x2vec.space.trained import Trained
from x2vec.storage.contents import Contents
from x2vec.storage.database import model_tables
from x2vec.storage.edits import Edits
from x2vec.storage.folder import SpaceFolder
from x2vec.storage.manifest import Manifest
from x2vec.storage.version import Version, open_version
from x2vec.storage.writer import Writer

# A retrain that keeps less than this share of the current version's figure has collapsed.
_COLLAPSE = {"rows": 0.5, "keys": 0.5, "score": 0.7}


def publish(
    writer: Writer, manifest: Manifest, action: str, losses: Losses | None = None, upkeep: bool = False
) -> Loaded:
    """Open `manifest` as the next version, and put it in place if it can answer.

    A command that has --force passes its `losses`. `upkeep` changes no answer, and retires no version.
    """
    manifest = rules_of(manifest.kind).erased(writer, manifest)
    loaded = Loaded(Version(writer.folder, writer.as_next(manifest, action)))
    if not upkeep and (fault := _filter_fault(loaded)):
        where, advice = (
            quoted(manifest.options["where"]),
            f"Change or clear it with `x2vec filter {loaded.name}`.",
        )
        if losses is None:
            raise DataError(
                f"{loaded.name} stays as it is, since its filter {where} would fail. {fault} {advice}"
            )
        losses.add(f"its filter {where}", f"{fault} {advice}")
        losses.settle()
        options = {name: value for name, value in manifest.options.items() if name != "where"}
        return publish(writer, replace(manifest, options=options), action)
    writer.commit(loaded.manifest)
    if not upkeep:
        writer.retire_old()
    return loaded


def _filter_fault(loaded: Loaded) -> str | None:
    try:
        loaded.mask(loaded.manifest.options.get("where"))
    except UsageError as error:
        return error.message
    return None


def sound_version(folder: SpaceFolder, kind: str) -> Loaded | None:
    """The current version without its damaged parts, if it is of this `kind` and still has its vectors."""

    def opened(manifest: Manifest) -> Loaded | None:
        version = without_damage(folder, manifest) if manifest.kind == kind else None
        return None if version is None else Loaded(version)

    with suppress(NotFoundError, DamagedError):
        return open_version(folder, None, opened)
    return None


def replaced_manifest(folder: SpaceFolder, kind: str, losses: Losses) -> Manifest | None:
    """The version that a training of this `kind` would build on: the last whose manifest is sound."""
    versions = folder.versions()
    if not versions and (strays := folder.strays()):
        losses.add(
            f"{counted(len(strays), 'part')} with no manifest", "If a restore is under way, wait for it."
        )
    for version in reversed(versions):
        try:
            current = folder.manifest(version)
        except DamagedError:
            losses.add(f"what changed in version {version}, whose manifest is damaged")
            continue
        if current.kind != kind:
            losses.add(
                f"the {counted(current.size, 'key')} of the kind {quoted(current.kind)} that it holds",
                "Choose another name, or use `x2vec add` to add vectors to these.",
            )
        return current
    return None


def publish_training(
    writer: Writer,
    kind: str,
    method: str | None,
    trained: Trained,
    action: str,
    notices: Sequence[str],
    force: bool,
) -> Loaded:
    """Make `trained` the current version, with all that the user owns in the space."""
    folder, dim = writer.folder, trained.contents.vectors.shape[1]
    Metric(trained.metric).check_range(trained.contents.vectors, "Nothing was stored: the vectors have")
    if trained.numbered and (digests := digests_of(trained)) is not None:
        trained = replace(trained, model={**trained.model, DIGESTS: digests.to_table()})
    losses = Losses(folder.name, force)
    manifest = Manifest(kind, method, trained.metric, dim, 0, trained.settings, trained.report)
    if (current := replaced_manifest(folder, kind, losses)) is None:
        owned = Owned(manifest, Edits.none(), None)
    else:
        owned = Owned.read(folder, current, losses)
        trained = replace(trained, aligned=rules_of(kind).is_aligned and current.kind == kind)
    if uncovered := owned.manifest.updates.keys() - trained.covered_updates:
        trained = _with_updates(folder, owned.manifest, kind, trained, uncovered, losses)
    contents, edits = carry_over(owned, trained, losses)
    index = kept_index(current, dim, losses)
    losses.settle()
    manifest = replace(
        manifest,
        size=len(contents),
        options=owned.manifest.options | trained.options,
        key_type=trained.key_type,
        updates=trained.updates,
        forgotten=trained.forgotten,
        origin=owned.manifest.origin,
    )
    if current is not None and not force and action != "update":
        _refuse_collapse(folder, current, manifest, contents)

    others = {"model": model_tables(trained.model)} if trained.model else {}
    manifest = parts.with_contents(writer, manifest, contents, edits, index, others)
    for name in trained.searchable:
        manifest = parts.with_model_index(writer, manifest, trained.model, name)
    return publish(writer, replace(manifest, notices=list(notices)), action, losses)


def _with_updates(
    folder: SpaceFolder, current: Manifest, kind: str, trained: Trained, updates: set[str], losses: Losses
) -> Trained:
    """For `updates` that the training has not seen, as one that was published while it ran."""
    sent = None
    if current.kind == kind:
        sent = rules_of(kind).with_updates(trained.model, trained.settings, folder, current, updates)
    if sent is None:
        rows = sum(current.updates[update] for update in updates)
        losses.add(f"what you sent by `update` ({rows:,} events or words)", "Put what you sent in the input.")
        return trained
    forgotten = min(trained.forgotten, current.forgotten)
    return replace(trained, model=sent.model, updates=trained.updates | sent.sizes, forgotten=forgotten)


def kept_index(current: Manifest | None, dim: int, losses: Losses) -> IndexSettings:
    """The user's choice of index, for vectors of this `dim`."""
    settings = parts.index_settings(current)
    if settings.kind == "kdtree" and dim > KDTREE_MAX_DIM:
        losses.add(
            f"its kdtree index, which holds {KDTREE_MAX_DIM} dimensions at most", "Choose another index."
        )
        return parts.index_settings(None)
    return settings


def _refuse_collapse(folder: SpaceFolder, current: Manifest, new: Manifest, contents: Contents) -> None:
    advice = f"so {folder.name} stays at version {current.version}. "
    advice += "If the input is whole, publish it with --force."
    if new.method is None:
        advice += " `x2vec add` adds vectors to those that a space has."
    before, after = ({**manifest.report, "keys": manifest.size} for manifest in (current, new))
    for figure, share in _COLLAPSE.items():
        was, now = before.get(figure), after.get(figure)
        if isinstance(was, int | float) and isinstance(now, int | float) and now < share * was:
            what = "held-out score" if figure == "score" else f"number of {figure}"
            was_text, now_text = (f"{n:,}" if isinstance(n, int) else f"{n:.3g}" for n in (was, now))
            raise DataError(f"The {what} fell from {was_text} to {now_text}, {advice}")
    if new.method is None:  # an import has no input to be made from again, and may be a batch meant for `add`
        with suppress(DamagedError):
            version = Version(folder, current)
            kept = int((places_in(version.table([version.view.names["key"]])[0], contents.keys) >= 0).sum())
            if kept < _COLLAPSE["keys"] * current.size:
                raise DataError(
                    f"The import has only {kept:,} of the {counted(current.size, 'key')}, {advice}"
                )
