"""What queries return."""

from __future__ import annotations

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import numpy as np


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


def html_table(rows: Sequence[Mapping[str, Any]]) -> str:
    """Rows as a notebook shows them."""

    def line(tag: str, cells: Iterable[Any]) -> str:
        return "".join(f"<{tag}>{html.escape('' if cell is None else str(cell))}</{tag}>" for cell in cells)

    lines = [line("th", rows[0] if rows else ()), *(line("td", row.values()) for row in rows)]
    return '<table class="tex2jax_ignore">' + "".join(f"<tr>{cells}</tr>" for cells in lines) + "</table>"


class Hits(list[Hit]):
    """The answer to one query, best first, with the version that gave it.

    `details` holds further fields for each hit, such as the reasons for a recommendation.
    """

    __slots__ = ("details", "notices", "space", "version")

    def __init__(
        self,
        hits: Iterable[Hit],
        space: str,
        version: int,
        notices: Sequence[str] = (),
        details: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        super().__init__(hits)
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

    def _repr_html_(self) -> str:
        return html_table(self.rows())


class Neighbours(NamedTuple):
    """The answers to n queries, best first in each row."""

    keys: np.ndarray  # (n, k) str objects
    scores: np.ndarray  # (n, k) float32
