"""A table that has been read: its columns by name, and where each row came from."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from x2vec.compute.threads import Result, in_threads, spans
from x2vec.data.tables.batch import Index, find_column
from x2vec.data.tables.cell_store import CellStore
from x2vec.data.tables.column import Column
from x2vec.data.tables.settings import TableSettings

# Threads gain nothing on fewer cells than this in a column: they would only contend for Python's lock.
_LONG = 20_000


@dataclass(frozen=True)
class Stretch:
    """Where the rows from `start` on were read."""

    start: int
    origin: str
    unit: str
    lines: Sequence[int] | np.ndarray
    has_types: bool = False
    left_out: Mapping[str, Sequence[int]] = field(default_factory=dict)
    index: Index | None = None


@dataclass(frozen=True)
class Places:
    stretches: list[Stretch]
    row_numbers: np.ndarray

    def __call__(self, row: int) -> str:
        number = int(self.row_numbers[row])
        stretch = self.stretches[bisect_right(self.stretches, number, key=lambda each: each.start) - 1]
        origin = stretch.origin.replace("The table", "the table")
        unit = "on line" if stretch.unit == "line" else "in row"
        return f"{unit} {stretch.lines[number - stretch.start]:,} of {origin}"

    def sources(self) -> np.ndarray:
        """For each row, a number that stands for its file."""
        files = np.unique([stretch.origin for stretch in self.stretches], return_inverse=True)[1]
        starts = np.array([stretch.start for stretch in self.stretches])
        return files[starts.searchsorted(self.row_numbers, "right") - 1]


class Table:
    """Every method takes a column's name in any case. Errors name the line and the value."""

    def __init__(
        self,
        cells: dict[str, pa.ChunkedArray],
        origin: str,
        settings: TableSettings,
        marks: str,
        place: Places,
        rows_read: int,
        cell_store: CellStore | None = None,
    ) -> None:
        self._cell_store = cell_store = cell_store or CellStore()
        self.names = list(cells)
        self.origin = origin
        self.settings = settings
        self.marks = marks
        self.place = place  # for messages: `place(3)` is "on line 5 of orders.csv"
        self.rows_read = rows_read  # before the `rows` filter
        self.row_numbers = place.row_numbers  # (len(self),) int64: each row's place among those, from 0
        self._columns = {
            name: Column(name, values, settings, marks, place, place.sources, cell_store)
            for name, values in cells.items()
        }

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def index(self) -> Index | None:
        """That of the data frame which this was, for the rows that are left."""
        index = self.place.stretches[0].index if self.place.stretches else None
        return index and index._replace(values=index.values.take(self.row_numbers))

    def find(self, name: str) -> str:
        """The column's name as the table spells it."""
        return name if name in self._columns else find_column(name, self.names, self.origin)

    def column(self, name: str) -> Column:
        return self._columns[self.find(name)]

    def text(self, name: str) -> pa.Array:
        """Ids or labels as `large_string`: trimmed, with blanks null. `NA` and `007` stay as they are."""
        return self.column(name).text()

    def codes(self, name: str) -> tuple[np.ndarray, pa.Array]:
        """`text` as int32 codes (-1 for a blank) and the distinct values, in order of first appearance."""
        return self.column(name).ids()

    def numbers(self, name: str) -> np.ndarray:
        """float64, with NaN for missing values."""
        return self.column(name).numbers()

    def times(self, name: str) -> pa.Array:
        """`timestamp[us]`, with nulls for missing values."""
        return self.column(name).times()

    def typed(self, names: Iterable[str] | None = None) -> pa.Table:
        """Each column as numbers, booleans, dates or text: whichever holds all of its values."""
        columns = [self.column(name) for name in (self.names if names is None else names)]
        arrays = self.each(Column.typed, columns)
        return pa.Table.from_arrays(arrays, names=[column.name for column in columns])

    def left_out(self) -> dict[str, np.ndarray]:
        """By lower-case name, the rows that are records without that field, which is not to say null."""
        found: dict[str, np.ndarray] = {}
        for stretch in self.place.stretches:
            for name, rows in stretch.left_out.items():
                lacks = np.isin(self.row_numbers, stretch.start + np.array(rows, np.int64))
                found[name.lower()] = lacks | found.get(name.lower(), False)
        return found

    def each(self, work: Callable[[Column], Result], columns: Sequence[Column]) -> list[Result]:
        """`work` for each of `columns`, on all threads where that helps."""
        if len(self) < _LONG:
            return list(map(work, columns))
        groups = (columns[span] for span in spans(len(columns), 1 + 50 * _LONG // len(self)))
        return [
            result for group in in_threads(lambda group: list(map(work, group)), groups) for result in group
        ]

    def select(self, kept: np.ndarray, names: Iterable[str] | None = None) -> "Table":
        """The rows where the boolean array `kept` is true."""
        mask = pa.array(kept)
        cells = {
            name: self._cell_store.keep(self.column(name).cells.filter(mask))
            for name in (self.names if names is None else names)
        }
        place = Places(self.place.stretches, self.row_numbers[kept])
        return Table(cells, self.origin, self.settings, self.marks, place, self.rows_read, self._cell_store)
