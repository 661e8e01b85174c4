"""The feature matrix of a table, its keys, and an account of what became of each column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import pyarrow as pa

from x2vec.core.errors import DataError, listed
from x2vec.core.progress import notice
from x2vec.data.features.computed import FeatureMatrix
from x2vec.data.features.encoding import Encoding
from x2vec.data.features.roles import Role, find_role
from x2vec.data.features.settings import FeatureSettings
from x2vec.data.tables.attributes import ColumnTypes, InputTypes, as_before, read_attributes
from x2vec.data.tables.batch import folded
from x2vec.data.tables.column import Column
from x2vec.data.tables.table import Table


@dataclass(frozen=True)
class Features:
    matrix: FeatureMatrix
    encoding: Encoding
    summary: list[dict[str, str]]  # for each column: "column", "used_as" and "detail"


def naming_columns(table: Table, like: Mapping[str, Any]) -> tuple[str | None, str | None]:
    """The table's own spelling of the key and label columns of the settings `like`, where it has them."""
    present = {folded(name): name for name in table.names}
    key, label = (present.get(folded(like.get(use) or "")) for use in ("key", "label"))
    return key, label


def attributes_of(
    table: Table, key: str | None, label: str | None, *left_out: str, types: ColumnTypes | None = None
) -> pa.Table:
    """The columns to store. One that is the key or label, and is also called so, would only repeat ours."""
    own = [name for name, use in ((key, "key"), (label, "label")) if name and name.lower() == use]
    unwanted = set(map(table.find, (*own, *left_out)))
    names = [name for name in table.names if name not in unwanted]
    if types is None or isinstance(types, InputTypes):
        return as_before(table, table.typed(names), types or {})
    return read_attributes(table, names, types)


def fit_features(table: Table, settings: FeatureSettings) -> Features:
    """Choose an encoding for `table`, and apply it."""
    if len(table) < 2:
        raise DataError(f"{table.origin} has one row, and there is nothing to learn from fewer than two.")
    chosen, named = matching_columns(table, settings.columns)
    categorical, _ = matching_columns(table, settings.categorical)
    excluded = {
        name: "not in --columns" for name in table.names if chosen and name not in chosen | categorical
    }
    excluded |= dict.fromkeys(matching_columns(table, settings.ignore)[0], "ignored")
    for use, name in (("label", settings.label), ("key", settings.key)):
        if name is not None and table.find(name) not in named:
            excluded[table.find(name)] = use
    if settings.key is None and table.index:
        excluded |= {name: "key" for name in table.index.columns if name not in named}

    def decide(column: Column) -> Role:
        if (name := column.name) in excluded:
            return Role(None, excluded[name])
        return find_role(column, settings.standardize, name in named, name in categorical)

    roles = dict(zip(table.names, table.each(decide, list(map(table.column, table.names))), strict=True))
    encoding = Encoding([role.part for role in roles.values() if role.part])
    if not encoding.parts:
        raise DataError(
            f"{table.origin} has no column to learn from: {_left_out(roles)}. "
            "Name columns to use with --columns."
        )
    _announce(roles)
    summary = [
        {
            "column": name,
            "used_as": role.outcome if role.part else f"left out: {role.outcome}",
            "detail": role.detail,
        }
        for name, role in roles.items()
    ]
    return Features(encoding.apply(table), encoding, summary)


def matching_columns(table: Table, patterns: Sequence[str]) -> tuple[set[str], set[str]]:
    """The columns that `patterns` match, and those of them that are named in full."""
    if not patterns:
        return set(), set()
    names = {folded(name): name for name in table.names}
    matched, named = set(), set()
    for given in patterns:
        for pattern in [given] if folded(given) in names else given.split(","):
            if (wanted := folded(pattern)) in names:
                named.add(names[wanted])
            elif found := {name for spelling, name in names.items() if fnmatchcase(spelling, wanted)}:
                matched |= found
            else:
                table.find(pattern)  # raises
    return matched | named, named


def _left_out(roles: dict[str, Role]) -> str:
    groups: dict[str, list[str]] = {}
    for name, role in roles.items():
        if not role.part:
            groups.setdefault(role.outcome, []).append(name)
    return "; ".join(f"{listed(names, 8)} ({outcome})" for outcome, names in groups.items())


def _announce(roles: dict[str, Role]) -> None:
    if incomplete := [name for name, role in roles.items() if role.outcome == "number" and role.detail]:
        notice(f"Missing values filled with the column's mean: {listed(incomplete, 8)}.")
    if left_out := _left_out(roles):
        notice(f"Left out of the vectors: {left_out}.")
    for role in [role for role in roles.values() if role.outcome.startswith("mix")][:3]:
        notice(role.detail)
