"""What queries return."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from x2vec.core.tabular import SHOWN_ROWS, Preview, Report, Tabular

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa


class Hit(NamedTuple):
    key: str
    score: float
    label: str | None = None


class Keys(list[str]):
    """A space's keys. Every caller is given the same list, which must stay in the order of the vectors."""

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise TypeError("A space's keys are read-only. Change a copy: list(space.keys).")

    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class Hits(list[Hit], Tabular):
    """The answer to one query, best first, with the version that gave it.

    `details` holds further fields for each hit, such as the reasons for a recommendation.
    """

    __slots__ = ("details", "key_type", "notices", "space", "version")

    def __init__(
        self,
        hits: Iterable[Hit],
        space: str,
        version: int,
        notices: Sequence[str] = (),
        details: Sequence[Mapping[str, Any]] = (),
        key_type: str | None = None,
    ) -> None:
        super().__init__(hits)
        self.key_type = key_type
        self.space, self.version, self.notices, self.details = space, version, list(notices), details

    def rows(self) -> list[dict[str, Any]]:
        details = self.details or [{}] * len(self)
        return [
            {"key": key, "score": score, "label": label, **more}
            for (key, score, label), more in zip(self, details, strict=True)
        ]

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, which the CLI prints."""
        return {"space": self.space, "version": self.version, "hits": self.rows(), "notices": self.notices}

    def to_arrow(self) -> pa.Table:
        """`key`, `score`, `label` and the `details`."""
        import pyarrow as pa

        table = Report(self.rows()).to_arrow() if self else pa.table({name: [] for name in Hit._fields})
        own = map(pa.field, Hit._fields, (pa.large_string(), pa.float64(), pa.large_string()))
        return table.cast(pa.schema([*own, *list(table.schema)[3:]]))

    def _heading(self) -> str:
        return ""

    def _preview(self) -> Preview:
        return self.rows(), len(self)


class _Matrices(NamedTuple):
    keys: np.ndarray  # (n, k) str objects
    scores: np.ndarray  # (n, k) float32


class Neighbours(_Matrices, Tabular):
    """The answers to n queries, best first in each row. It unpacks as `keys, scores`."""

    queries: Sequence[Any] | None = None  # the keys asked about; vectors go by their row numbers
    key_type: str | None = None

    def to_arrow(self) -> pa.Table:
        """A row for each answer: `query`, `rank`, `key` and `score`."""
        return self._table(len(self.keys))

    def _table(self, count: int) -> pa.Table:
        import numpy as np
        import pyarrow as pa

        which, rank = np.nonzero(~np.isnan(self.scores[:count]))
        names = range(count) if self.queries is None else self.queries[:count]
        columns = {
            "query": pa.array(map(str, names), pa.large_string()).take(which),
            "rank": (rank + 1).astype(np.int32),
            "key": pa.array(self.keys[which, rank], pa.large_string()),
            "score": self.scores[which, rank],
        }
        return pa.table(columns)

    def _heading(self) -> str:
        return f"Neighbours of {len(self.keys):,} queries"

    def _preview(self) -> Preview:
        import numpy as np

        return self._table(SHOWN_ROWS)[:SHOWN_ROWS].to_pylist(), int((~np.isnan(self.scores)).sum())
