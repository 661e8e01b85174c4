"""Describing one space."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import x2vec
from x2vec.cli.options import command, name_argument, open_store
from x2vec.cli.output import emit, print_table, say, wants_table
from x2vec.core.text import cell, printable

_MOST_ROWS = 24


def _index_text(index: Mapping[str, Any]) -> str:
    return (
        "exact search"
        if index["kind"] == "flat"
        else f"{index['kind']} index with recall {index['recall']:.3f}"
    )


def _emit_info(facts: dict[str, Any]) -> None:
    emit(
        [
            {"field": name, "value": value if isinstance(value, str) else cell(value)}
            for name, value in facts.items()
        ],
        facts,
    )


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], Mapping)


def print_section(title: str, value: Any) -> None:
    """A value of a report: a list of records as a table, and anything else on one line."""
    title = printable(title.replace("_", " "))
    if _is_table(value):
        print(f"{title}:")
        print_table(value[:_MOST_ROWS], indent="  ")
        if len(value) > _MOST_ROWS:
            print(f"  and {len(value) - _MOST_ROWS:,} more; `x2vec info --format json` has them all")
    elif isinstance(value, list) and len(value) > 10:
        print(f"{title}: {cell(value[:6])}, ..., {cell(value[-2:])}")
    elif value not in (None, [], {}):
        print(f"{title}: {value:,}" if type(value) is int else f"{title}: {cell(value)}")


def announce(space: x2vec.Snapshot, trained: bool = False) -> None:
    """Say what a command has published; after a training, with the tables of its report."""
    facts = space.info()
    if not wants_table():
        _emit_info(facts)
        return
    for title, value in facts["report"].items() if trained else ():
        if _is_table(value) and title != "components":
            print_section(title, value)
    say(
        "{name} is at version {version}: {keys:,} keys of dim {dim}, ".format(**facts)
        + _index_text(facts["index"])
        + "."
    )


@command()
@name_argument
def info(name: str) -> None:
    """A space's size, index, columns, settings and training report."""
    facts = open_store()[name].info()
    if not wants_table():
        _emit_info(facts)
        return
    report, notices = facts.pop("report"), facts.pop("notices")
    facts["analyses"] = list(facts["analyses"])
    facts["index"] = _index_text(facts["index"])
    facts["columns"] = [f"{column} ({kind.lower()})" for column, kind in facts["columns"].items()]
    facts["settings"] = {
        name: str(value) for name, value in facts["settings"].items() if value not in (None, [])
    }
    for title, value in (*facts.items(), *report.items(), *(("notice", text) for text in notices)):
        print_section(title, value)
