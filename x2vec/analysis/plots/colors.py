"""A colour for each point, from a column's values or from given groups."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.analysis.plots.figure import COLORS, FAINT
from x2vec.compute.arrow import contiguous, to_numpy

if TYPE_CHECKING:
    from matplotlib.cm import ScalarMappable

_SHADES = 64
_FEW_VALUES = 12  # a column of whole numbers with no more values than this holds categories


class Coloring(NamedTuple):
    title: str
    codes: np.ndarray  # (n,) each point's place in `colors`, or -1 for grey
    colors: Sequence[str]
    names: Sequence[str] = ()  # of each colour, unless they make a `scale`
    rest: str = "no value"  # the name of the grey points
    on_map: bool = False  # whether the names are written on the map too
    scale: "ScalarMappable | None" = None
    dates: bool = False  # whether the scale counts days from 1970

    def color(self, code: int) -> str:
        return FAINT if code < 0 else self.colors[code]


def plain(count: int) -> Coloring:
    return Coloring("", np.zeros(count, np.int64), COLORS[:1])


def by_groups(groups: np.ndarray, names: Sequence[str] | None, title: str) -> Coloring:
    """`groups` numbers each point's group from 0, and is negative for a point in none."""
    if names is None:
        names = [str(group) for group in range(int(groups.max(initial=-1)) + 1)]
    colors = [COLORS[group % len(COLORS)] for group in range(len(names))]
    return Coloring(title, np.maximum(groups.astype(np.int64), -1), colors, names, "none", on_map=True)


def by_column(column: pa.Array | pa.ChunkedArray, title: str) -> Coloring:
    """A scale for numbers and dates; for anything else, a colour for each of the commonest values."""
    column, kind = contiguous(column), column.type
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        days = to_numpy(
            column.cast(pa.timestamp("us"), safe=False).cast(pa.int64()).cast(pa.float64(), safe=False)
        )
        return _by_scale(days / 86_400e6, title, dates=True)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        values = to_numpy(column.cast(pa.float64(), safe=False))
        levels = np.unique(values[np.isfinite(values)])
        if len(levels) > _FEW_VALUES or (levels % 1).any():
            return _by_scale(values, title)
    elif pa.types.is_nested(kind):
        column = pa.array(
            [None if value is None else str(value) for value in column.to_pylist()], pa.string()
        )
    distinct = pc.unique(column).drop_null()
    distinct = distinct.take(pc.sort_indices(distinct))
    codes = to_numpy(pc.index_in(column, distinct), -1).astype(np.int64)
    rest = "no value"
    if len(distinct) > len(COLORS):
        common = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[: len(COLORS) - 1]
        places = np.full(len(distinct) + 1, -1)
        places[common] = np.arange(len(common))
        codes, distinct, rest = places[codes], distinct.take(common), "other"
    names = [str(value.cast(pa.large_string()).as_py()) for value in distinct]
    # Past a handful, colours are hard to match with a legend.
    return by_groups(codes, names, title)._replace(rest=rest, on_map=len(names) > 6)


def _by_scale(values: np.ndarray, title: str, dates: bool = False) -> Coloring:
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LogNorm, Normalize, to_hex

    known = np.isfinite(values)
    if not known.any():
        return Coloring(title, np.full(len(values), -1), ())
    least, low, middle, high, most = np.quantile(values[known], [0, 0.01, 0.5, 0.99, 1])
    if least > 0 and most > 100 * least and middle < most / 20:  # counts and prices span magnitudes
        norm: Normalize = LogNorm(least, most)
    elif low < high < low + (most - least) / 2:  # a few extremes would leave the rest in one colour
        norm = Normalize(low, high)
    else:
        norm = Normalize(least, most) if least < most else Normalize(least - 1, most + 1)
    scale, codes = ScalarMappable(norm, "viridis"), np.full(len(values), -1)
    codes[known] = np.clip(np.asarray(norm(values[known])) * _SHADES, 0, _SHADES - 1)
    scale.set_array(np.array([least, most]))
    colors = [to_hex(scale.cmap((shade + 0.5) / _SHADES)) for shade in range(_SHADES)]
    return Coloring(title, codes, colors, scale=scale, dates=dates)
