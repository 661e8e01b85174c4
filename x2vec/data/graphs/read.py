"""An edge list, from files or a table in memory, as arrays."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import MAX_PREC, Context, Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import contiguous, from_texts, to_numpy
from x2vec.core.errors import DataError, UsageError, listed, quoted
from x2vec.core.progress import notice, task
from x2vec.data.graphs.lines import read_lines
from x2vec.data.graphs.matrices import as_edge_rows, is_unnamed, of_sparse
from x2vec.data.graphs.settings import GraphSettings
from x2vec.data.sources import expand_paths, plain_suffix
from x2vec.data.tables.batch import Batch, cell_text, column_names, folded, typed_batch
from x2vec.data.tables.column import Column, as_text
from x2vec.data.tables.layout import is_units
from x2vec.data.tables.numbers import matches
from x2vec.data.tables.read import READERS, REFUSED, TOTAL_LABEL, join_batches, names_files, read_batches
from x2vec.data.tables.records import Row, filled
from x2vec.data.tables.table import Table

_SOURCE = re.compile(r"(source|src|from|start)[ _]?(node)?[ _]?(id)?|(node|id)[ _]?1")
_TARGET = re.compile(r"(target|dst|dest|destination|to|end)[ _]?(node)?[ _]?(id)?|(node|id)[ _]?2")
_ID = r"[ _-]?(id|no|nr|number|code|key|idx|index)$"
_PEOPLE = re.compile(
    r"(u|user|cust(omer)?|client|visitor|member|buyer|reviewer|reader|author|actor|student|person)s?"
)
_THINGS = re.compile(
    r"(i|item|product|sku|isbn|asin|movie|film|book|song|track|article|paper|page|post|tag|group)s?"
)
_RELATED = re.compile(
    r"user|member|person|author|friend|follow|contact|peer|other|target|source|parent|manager|refer|invit|sender|"
    r"recipient|receiver|neighbo|partner|mention|^(to|from|dst|src|v|b)$"
)
_WEIGHT = re.compile(r"weights?")
_WHOLE = r"-?(?:0|[1-9]\d*)(?:\.0+)?|\d(?:\.\d+)?[eE]\+[01]\d"
_EXACT = Context(prec=MAX_PREC)
_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Edges:
    keys: pa.Array  # (nodes,) large_string
    sources: np.ndarray  # (edges,) int32 places in `keys`
    targets: np.ndarray  # (edges,) int32
    weights: np.ndarray | None  # (edges,) float64, all above zero
    directed: bool
    bipartite: bool = False


def read_edges(sources: Any, settings: GraphSettings) -> Edges:
    """The edges of one or more files, a data frame, an array, or a list of pairs or triples."""
    with task("Reading edges"):
        table = join_batches(list(_batches(sources, settings)), settings)
    if settings.source is None and (rows := as_edge_rows(table)) is not None:
        table = join_batches([typed_batch(rows, table.origin)], settings)
    if not len(table):
        raise DataError(f"{table.origin} has no edges.")
    if settings.rows is not None:
        from x2vec.data.tables.rows import passing_rows

        table = table.select(passing_rows(table, settings.rows))
    ends, weight = _roles(table, settings)
    weights = None if weight is None else _weights(table, weight)
    if weights is not None and not weights.all():
        if not weights.any():
            raise DataError(f"Every edge of {table.origin} has the weight 0. Add --unweighted to use them.")
        notice(f"Edges of weight 0 were left out: {np.count_nonzero(weights == 0):,}.")
        table, weights = table.select(weights > 0), weights[weights > 0]
    for name in ends:
        if not table.column(name).is_text:
            table.codes(name)  # refuses floats that have rounded them
    cells = [contiguous(as_text(table.column(name).cells)) for name in ends]
    codes, keys = Column(
        ends[0], pa.chunked_array(cells), settings, "", lambda at: table.place(at % len(table))
    ).ids()
    if (codes < 0).any():
        side, row = divmod(int(np.argmax(codes < 0)), len(table))
        raise DataError(f"Column {quoted(ends[side])} is blank {table.place(row)}. An edge joins two nodes.")
    # Whole numbers that were saved as floats, perhaps in one column only.
    if matches(keys, _WHOLE).all() and not matches(keys, r"-?\d+").all():
        texts = [format(Decimal(key).normalize(_EXACT), "f") for key in keys.to_pylist()]
        plain = from_texts(texts).dictionary_encode()
        codes, keys = to_numpy(plain.indices)[codes], plain.dictionary
    is_bipartite = settings.bipartite
    if is_bipartite is None:
        is_bipartite = _name_two_sorts(ends) and bool(np.isin(codes[: len(table)], codes[len(table) :]).any())
        if is_bipartite:
            notice(f"{listed(ends)} share ids, so their keys begin with the column's name. See --bipartite.")
    if is_bipartite:
        used, codes = np.unique(codes + np.repeat([0, len(keys)], len(table)), return_inverse=True)
        names, colon = from_texts(ends).take(used // len(keys)), pa.scalar(":", keys.type)
        keys, codes = (
            pc.binary_join_element_wise(names, keys.take(used % len(keys)), colon),
            codes.astype(np.int32),
        )
    return Edges(keys, codes[: len(table)], codes[len(table) :], weights, settings.directed, is_bipartite)


def _name_two_sorts(ends: list[str]) -> bool:
    """Whether one column is of people, and the other of things. Users and friends are of one sort."""
    stems = [re.sub(_ID, "", folded(name)) for name in ends]
    are_people = [bool(_PEOPLE.fullmatch(stem)) for stem in stems]
    other, has_id = stems[are_people[0]], stems[are_people[0]] != folded(ends[are_people[0]])
    is_thing = _THINGS.fullmatch(other) or (has_id and not _RELATED.search(other))
    return sum(are_people) == 1 and bool(is_thing)


def _batches(sources: Any, settings: GraphSettings) -> Iterator[Batch]:
    if hasattr(sources, "tocoo"):
        sources = of_sparse(sources)
    if isinstance(sources, Iterator | set) and not hasattr(sources, "__arrow_c_stream__"):
        sources = list(sources)
    if not names_files(sources):
        yield from read_batches(sources, settings)
        return
    for path in expand_paths(sources):
        if plain_suffix(path) in READERS | REFUSED:
            yield from _without_total(list(read_batches(path, settings)))
            continue
        batches = [batch for batch in read_lines(path, settings) if len(batch.cells)]
        if settings.header and (settings.header_row or _has_header(batches, settings)):
            top = batches[0]
            names = column_names([column[0].as_py() for column in top.cells.columns], top.origin)
            batches[0] = replace(top, cells=top.cells[1:], lines=top.lines[1:])
            batches = [replace(batch, cells=batch.cells.rename_columns(names)) for batch in batches]
            first = _first_rows(batches[0])
            if len(first) > 1 and (not filled(first[0].cells[:2]) or is_units(first[0].cells, first[1:])):
                notice(f"Line {first[0].line:,} of {top.origin} holds units or a rule, and was skipped.")
                batches[0] = replace(batches[0], cells=batches[0].cells[1:], lines=batches[0].lines[1:])
        yield from _without_total(batches)


def _first_rows(batch: Batch) -> list[Row]:
    rows = (list(row.values()) for row in batch.cells[:50].to_pylist())
    return [Row(int(line), cells) for line, cells in zip(batch.lines, rows, strict=False)]


def _without_total(batches: list[Batch]) -> list[Batch]:
    """A node may be called Total, but an edge to it comes from another that is not blank."""
    last = batches[-1]
    ends = [cell_text(column[-1].as_py()).strip() for column in last.cells.columns[:2] if len(column)]
    if "" not in ends or not any(map(TOTAL_LABEL.fullmatch, ends)):
        return batches
    notice(f"The row of totals at the end of {last.origin} was left out.")
    return [*batches[:-1], replace(last, cells=last.cells[:-1], lines=last.lines[:-1])]


def _has_header(batches: list[Batch], settings: GraphSettings) -> bool:
    """Whether the first row names columns. Names of nodes and of columns can look alike."""
    cells = pa.concat_tables([batch.cells for batch in batches])
    first, *below = ([cell.strip() for cell in row.values()] for row in cells[:50].to_pylist())
    names = set(map(folded, first))
    if names & {folded(name) for name in (settings.source, settings.target, settings.weight) if name}:
        return True
    # Those of matrices: a blank corner above the rows' names, or the columns' numbers as pandas writes them.
    counts_up = len(first) > 4 and first == list(map(str, range(len(first))))
    if (len(first) > 3 and not first[0]) or (counts_up and len(cells) - 1 in (2, len(first))):
        return True
    if any(map(_SOURCE.fullmatch, names)) and any(map(_TARGET.fullmatch, names)):
        return True
    numeric = [all(map(_NUMBER.fullmatch, column)) for column in zip(*below, strict=True)]
    over_numbers = [
        bool(_NUMBER.fullmatch(cell)) for cell, is_so in zip(first, numeric, strict=False) if is_so
    ]
    nodes = (
        [pc.utf8_trim_whitespace(column[1:]) for column in cells.columns[:2]] if not any(numeric[:2]) else []
    )
    if over_numbers or not below:
        return bool(below) and not any(over_numbers[:2])
    if any(
        to_numpy(pc.is_in(column, contiguous(cells[side][:1]))).any() for column in nodes for side in (0, 1)
    ):
        return False
    line = batches[0].lines[0]
    raise DataError(
        f"Line {line:,} of {batches[0].origin} ({quoted(', '.join(first), 40)}) may name the columns or be "
        f"an edge. Add --header-row {line} or --no-header."
    )


def _roles(table: Table, settings: GraphSettings) -> tuple[list[str], str | None]:
    """The columns of the two ends, and of the weights."""

    def chosen(given: str | None, usual: re.Pattern[str]) -> str | None:
        return (
            table.find(given) if given else next((n for n in table.names if usual.fullmatch(folded(n))), None)
        )

    source, target = chosen(settings.source, _SOURCE), chosen(settings.target, _TARGET)
    weight = chosen(settings.weight, _WEIGHT)
    if source is not None and source == target:
        raise UsageError(f"--source and --target are both {quoted(source)}.")
    rest = [name for name in table.names if name not in (source, target, weight)]
    is_named = not is_unnamed(table)
    if is_named and None in (source, target):
        rest = [name for name in rest if name != "column1"]  # a data frame's index
    if len(rest) < (source is None) + (target is None):
        raise DataError(
            f"An edge joins two nodes, but {table.origin} has only the columns {listed(table.names)}."
        )
    ends = [source or rest.pop(0), target or rest.pop(0)]
    if rest and is_named and None in (source, target):
        notice(f"Edges run from {quoted(ends[0])} to {quoted(ends[1])}. --source and --target choose others.")
    if settings.unweighted:
        return ends, None
    if weight is None and rest:
        if not is_named:
            weight = rest[0]
            notice(f"{weight} is taken as the edges' weights. --unweighted would ignore it.")
        else:
            notice(f"The edges have no weights. --weight would take them from one of {listed(rest, 8)}.")
    return ends, weight


def _weights(table: Table, name: str) -> np.ndarray:
    advice = "Mend it, choose another column with --weight, or add --unweighted."
    column = table.column(name)
    if column.plain is None and column.as_numbers.bad.any():
        raise DataError(f"{column.fault(column.as_numbers, 'weight')} {advice}")
    weights = table.numbers(name)
    if not (weights >= 0).all():
        row = int(np.argmin(weights >= 0))
        what = "missing" if np.isnan(weights[row]) else f"negative ({weights[row]:g})"
        raise DataError(f"The weight {table.place(row)} is {what}. {advice}")
    return weights
