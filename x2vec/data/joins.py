"""Joining a table onto keys, though a spreadsheet or a data frame has respelt the ids on one side."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import places_in, take, to_numpy
from x2vec.core.errors import DataError, counted, listed, quoted
from x2vec.core.progress import notice
from x2vec.data.tables.batch import folded
from x2vec.data.tables.numbers import matches
from x2vec.data.tables.table import Table

Rewrites = Iterable[tuple[str, str]]  # patterns and their replacements
_MARKS = [(r"^['\x{2019}](.*\d.*)$", r"\1"), (r"^(-?\d+)[.,]00?$", r"\1")]  # '70000 and 70000.0; not 1,000
_ZEROS = [(r"^0+(\d+)$", r"\1")]
# Not to be mended, as ab-7 and AB7 may well be two products.
_SEPARATORS = [(r"(\pL)[ _-]+", r"\1"), (r"[ _-]+(\pL)", r"\1"), (r"[ ,.](\d{3})\b", r"\1")]


def _rewritten(ids: pa.Array, rewrites: Rewrites) -> pa.Array:
    for pattern, replacement in rewrites:
        ids = pc.replace_substring_regex(ids, pattern, replacement)
    return ids


def _bare(ids: pa.Array) -> pa.Array:
    return _rewritten(ids, _MARKS + _ZEROS)


def partners(ids: pa.Array, keys: pa.Array, origin: str) -> np.ndarray:
    """The place in `keys` of each of the distinct `ids`, or -1. A respelt id that is ambiguous is refused.

    A side that has both 007 and 7 tells them apart, so zeros are mended only for keys without a partner.
    """
    places = places_in(ids, keys)
    if not len(left := np.flatnonzero(places < 0)):
        return places
    places[left] = places_in(_rewritten(ids.take(left), _MARKS), _rewritten(keys, _MARKS))
    left, free = _unpaired(places, keys)
    ours, theirs = _bare(ids.take(left)), _bare(keys.take(free))
    for forms, others, side in (ours, theirs, ids.take(left)), (theirs, ours, keys.take(free)):
        firsts = places_in(forms, forms)
        if (twice := (firsts != np.arange(len(forms))) & (places_in(forms, others) >= 0)).any():
            at = int(twice.argmax())
            raise DataError(
                f"{origin} cannot be joined: {quoted(side[firsts[at]])} and {quoted(side[at])} both match "
                f"{quoted(forms[at])} but for leading zeros. Keep the ids as text, with their zeros."
            )
    places[left] = np.append(free, -1)[places_in(ours, theirs)]
    if len(mended := np.flatnonzero(to_numpy(pc.not_equal(ids, take(keys, places)), False))):
        notice(f"{origin} has {counted(len(mended), 'id')} matched despite a ', a .0 or leading zeros.")
    return places


def _unpaired(places: np.ndarray, keys: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    is_free = np.ones(len(keys) + 1, bool)
    is_free[places] = False
    return np.flatnonzero(places < 0), np.flatnonzero(is_free[:-1])


def refuse_near_misses(ids: pa.Array, keys: pa.Array, places: np.ndarray, origin: str) -> None:
    """Of the ids and the keys that `partners` left alone, none may differ only by case or separators."""
    left, free = _unpaired(places, keys)
    ours, theirs = (
        _bare(_rewritten(pc.utf8_lower(side), _SEPARATORS)) for side in (ids.take(left), keys.take(free))
    )
    if len(missed := np.flatnonzero((near := places_in(ours, theirs)) >= 0)):
        raise DataError(
            f"{origin} has {counted(len(missed), 'id')} that would match but for case or separators, such "
            f"as {quoted(ids[left[missed[0]]])} for {quoted(keys[free[near[missed[0]]]])}. Spell them "
            "alike, or give each spelling its own row."
        )


def spelt_like(ids: pa.Array, keys: pa.Array, places: np.ndarray) -> pa.Array:
    """Each id as its partner is spelt; one without a partner, as the keys would spell it."""
    own = ids if not _rewritten(keys, _MARKS).equals(keys) else _rewritten(ids, _MARKS)
    spelt = take(keys, places)
    widths = pc.utf8_length(keys.filter(matches(keys, r"\d+"))).unique()
    has_lost_zeros = to_numpy(pc.greater(pc.utf8_length(spelt), pc.utf8_length(own)), False).any()
    if has_lost_zeros and len(widths) == 1:
        padded = pc.if_else(matches(own, r"\d+"), pc.utf8_lpad(own, widths[0].as_py(), "0"), own)
        is_taken = (places_in(padded, keys) >= 0) | (places_in(padded, own) >= 0)
        own = pc.if_else(is_taken, own, padded)
    return pc.coalesce(spelt, own)


def key_column(table: Table, usual: Iterable[str | None], keys: pa.Array, option: str) -> str:
    """The first column with a `usual` name that has any of `keys`, or else the one that holds most."""
    spellings = {folded(name): name for name in table.names}
    named = [spellings[folded(name)] for name in usual if name and folded(name) in spellings]
    if named and (places_in(table.column(named[0]).words[1], keys) >= 0).any():
        return named[0]  # as below, without respelling every key
    bare_keys = _bare(keys)

    def found(name: str) -> int:
        return int((places_in(_bare(table.column(name).codes()[1]), bare_keys) >= 0).sum())

    def could_be_keys(name: str) -> bool:
        codes, ids = table.column(name).codes()
        return 2 * len(ids) > (codes >= 0).sum() and 2 * found(name) >= min(len(ids), len(keys))

    if name := next(filter(found, named), None):
        return name
    counts = {name: found(name) for name in table.names if could_be_keys(name)}
    best = [name for name, count in counts.items() if 2 * count > max(counts.values())]
    if len(best) == 1:
        notice(f"{table.origin} is joined on its column {quoted(best[0])}.")
        return best[0]
    if named and not best:
        return named[0]  # its caller shows how the two sides differ
    raise DataError(
        f"{table.origin} has {'several columns' if best else 'no column'} of ids such as "
        f"{listed(keys[:3].to_pylist())}. Name the one to join on with {option}: "
        f"{listed(best or table.names)}."
    )


def first_of_each(keys: pa.Array, columns: pa.Table, table: Table) -> np.ndarray:
    """The first row of each key that is not null. Its other rows must have the same `columns`."""
    firsts, is_keyed = places_in(keys, keys), to_numpy(keys.is_valid())
    for row in np.flatnonzero(is_keyed & (firsts != np.arange(len(keys)))).tolist():
        if not columns.slice(firsts[row], 1).equals(columns.slice(row, 1)):
            raise DataError(
                f"The key {quoted(keys[row])} has other values {table.place(row)} than "
                f"{table.place(firsts[row])}. Keep one."
            )
    return np.unique(firsts[is_keyed])


def report_unpaired(origin: str, is_paired: np.ndarray, rowless: int, what: str) -> None:
    """`is_paired` is by row. `what` names all the keys, of which `rowless` found no row.

    It gives no examples, as the keys may be those of customers.
    """
    parts = []
    if alone := int((~is_paired).sum()):
        parts.append(f"{alone:,} of {counted(len(is_paired), 'row')} found no partner among the {what}")
    if rowless:
        parts.append(f"{rowless:,} of the {what} found no row")
    if parts:
        notice(f"{origin}: {', and '.join(parts)}.")
