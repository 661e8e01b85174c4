"""The options of each query, for Python, the command line and HTTP. Light: `--help` loads this module."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Annotated, Literal

from x2vec.core.errors import UsageError, quoted
from x2vec.core.options import Query, several

DEFAULT_K = 10

K = Annotated[int, "How many keys."]
Where = Annotated[str | None, 'Only keys that pass this filter: "count > 100".']
Scheduler = Annotated[str | None, 'Run on the Dask cluster at this address; "local" starts one here.']


def checked_k(k: object, default: int = DEFAULT_K) -> int:
    if k is None:
        return default
    if not isinstance(k, int | Integral) or k < 1:
        raise UsageError(f"-k cannot be {quoted(k)}: it should be a whole number, 1 or more.")
    return min(int(k), 2**31)


def as_id(value: object) -> str:
    """A data frame turns the id 17850 into 17850.0 when its column has missing values."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


@dataclass(eq=False, repr=False)
class Filter(Query):
    where: Where = None


@dataclass(eq=False, repr=False)
class Search(Filter):
    exact: Annotated[bool, "Compare with every key, without the index."] = False


@dataclass(eq=False, repr=False)
class Nearest(Search):
    k: Annotated[int | None, "How many keys. Default: 10, or all that reach --threshold."] = None
    threshold: Annotated[float | None, "Only keys that score at least this well."] = None

    def __post_init__(self) -> None:
        threshold = self.threshold
        if threshold is not None and not (isinstance(threshold, Real) and math.isfinite(threshold)):
            raise UsageError(f"--threshold cannot be {quoted(threshold)}: it should be a number.")
        if self.k is not None or threshold is None:
            self.k = checked_k(self.k)


@dataclass(eq=False, repr=False)
class Similar(Nearest):
    text: Annotated[str | None, "Search words or documents by this free text."] = None
    minus: Annotated[tuple[str, ...] | None, "Lead away from this key."] = None


@dataclass(eq=False, repr=False)
class SimilarMany(Nearest):
    threads: Annotated[int | None, "Threads to use. Default: all usable cores."] = None
    scheduler: Scheduler = None


@dataclass(eq=False, repr=False)
class Analogy(Search):
    k: K = DEFAULT_K
    rule: Annotated[Literal["add", "mul"], "3CosAdd, or 3CosMul, which is always exact."] = "add"

    def __post_init__(self) -> None:
        self.k = checked_k(self.k)
        if self.rule not in ("add", "mul"):
            raise UsageError(f"--rule cannot be {quoted(self.rule)}: it should be add or mul.")


@dataclass(eq=False, repr=False)
class Find(Query):
    k: K = 20

    def __post_init__(self) -> None:
        self.k = checked_k(self.k, Find.k)


@dataclass(eq=False, repr=False)
class Recommend(Filter):
    k: K = DEFAULT_K
    text: Annotated[str | None, "For documents: suggest tags for this new text."] = None
    exclude: Annotated[tuple[str, ...], "Never suggest this item."] = ()
    user: Annotated[str | None, "Draw on this customer's history."] = None
    repeats: Annotated[bool, "With --user: also suggest what the customer has bought before."] = False
    explain: Annotated[bool, "Name the items behind each suggestion, and their sales with it."] = False

    def __post_init__(self) -> None:
        self.k = checked_k(self.k)
        self.exclude = () if self.exclude is None else tuple(map(as_id, several(self.exclude)))
        self.user = None if self.user is None else as_id(self.user)
        if isinstance(self.repeats, str) or isinstance(self.explain, str):  # "no" would count as true
            raise UsageError("--repeats and --explain are true or false, and not text.")
