"""Commands that look after the store and its versions."""

import click

from x2vec.cli.info import announce
from x2vec.cli.options import PATH, command, force_option, name_argument, open_store, optional_name_argument
from x2vec.cli.output import emit, emit_batches, print_table, say, wants_table
from x2vec.core.errors import StoreError


@command("list")
def list_() -> None:
    """The spaces in the store."""
    store = open_store()
    rows = store.spaces()
    emit(rows, columns=["name"])
    if not rows and wants_table():
        say(f"{store.path} has no spaces yet. Try `x2vec demo` or `x2vec train --help`.")


@command()
@name_argument
def versions(name: str) -> None:
    """The kept versions of a space."""
    emit(open_store().versions(name))


@command()
@name_argument
@click.argument("old", type=int, required=False)
@click.argument("new", type=int, required=False)
@click.option("-k", type=click.IntRange(1), default=10, help="How many moved keys. Default: 10.")
def diff(name: str, old: int | None, new: int | None, k: int) -> None:
    """The keys added, removed and most moved between two versions.

    By default, between the current version and the one before.
    """
    found = open_store()[name].diff(old, new, k)
    shown = k if wants_table() else None
    rows = [
        {"change": change, "key": key} for change in ("added", "removed") for key in found[change][:shown]
    ]
    counts = f"{len(found['added']):,} added, {len(found['removed']):,} removed"
    say(f"From version {found['old']} to {found['new']}: {counts}.")
    emit(rows + [{"change": "moved", **row} for row in found["moved"]], found, ["change", "key"])


@command()
@name_argument
@click.argument("version", type=int, required=False)
@click.option("--training", is_flag=True, help="Go back to that version's model, and keep today's edits.")
@force_option
def rollback(name: str, version: int | None, training: bool, force: bool) -> None:
    """Publish an earlier version again; by default, the one before.

    With --training, by default the model before the last training, import or update.
    """
    announce(open_store().rollback(name, version, training, force))


@command()
@click.argument("dest", type=PATH)
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--without-events", is_flag=True, help="Leave out all baskets, sessions and customers.")
@click.option("--force", is_flag=True, help="Overwrite spaces in DEST that are not earlier backups of these.")
def backup(dest: str, names: tuple[str, ...], without_events: bool, force: bool) -> None:
    """Copy the store, or some spaces, while others use it.

    DEST becomes a store, and may be served meanwhile. A second run copies only what is new.
    """
    emit(open_store().backup(dest, names or None, without_events, force))


@command()
@name_argument
def drop(name: str) -> None:
    """Delete a space with all its versions."""
    open_store().drop(name)
    say(f"Dropped {name}.")


@command()
@optional_name_argument
@click.option("--keep", type=int, metavar="N", help="Also delete all but the last N versions.")
def compact(name: str | None, keep: int | None) -> None:
    """Fold adds and removes into the index, and delete leftovers."""
    emit(open_store().compact(name, keep), columns=["space"])


@command()
@optional_name_argument
def check(name: str | None) -> None:
    """Verify checksums, and rebuild a damaged or missing index."""
    rows = open_store().check(name)
    emit(rows, columns=["space"])
    if faults := [row for row in rows if row["status"] == "damaged"]:
        damaged = (row["space"] + (f" version {row['version']}" if row["version"] else "") for row in faults)
        raise StoreError(f"Damaged beyond repair: {', '.join(damaged)}.")


@command()
@click.argument("query")
def sql(query: str) -> None:
    """Run a SELECT in which each space is a view."""
    table = open_store().sql(query)
    if not wants_table():
        emit_batches(table.to_reader())
    elif len(table):
        print_table(table.to_pylist(), every_column=True)
    else:
        say("No rows.")
