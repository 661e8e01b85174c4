"""How a case is declared. Peers' processes load the cases, so none imports more than NumPy at its top."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from suite.inputs import SPACE, Data

Ask = dict[str, Any]


class Job:
    """What a Python call works on: a store of its own, and a folder for what it writes."""

    def __init__(self, data: Data, folder: Path) -> None:
        self.data, self.out = data, folder

    @cached_property
    def store(self) -> Any:
        import x2vec

        return x2vec.open(self.out / "store")

    @cached_property
    def space(self) -> Any:
        return self.store[SPACE]


class Peer(NamedTuple):
    """Importing `modules` and `load(job)` count for its process, and `call(loaded, **ask)` for its call."""

    modules: str
    load: Callable[[Job], Any]
    call: Callable[..., Any]

    @property
    def name(self) -> str:
        return "+".join(dict.fromkeys(module.partition(".")[0] for module in self.modules.split()))


class Score(NamedTuple):
    name: str
    of: Callable[[Data, Any], float]  # from a result, or from the list of results if there are several asks


class Case(NamedTuple):
    """With one ask, the best of some calls counts. With several, the first warms, and the median counts."""

    name: str
    input: str  # whose shape is shown. The case runs at each size that this input has
    cli: str | None  # @NAME is an input file. {out}, and the fields of the shape and first ask, are filled in
    python: Callable[..., Any] | None  # (job, **ask)
    peer: Peer | None = None
    score: Score | None = None
    read: Callable[[Any], Any] = lambda _: None  # from our result to what the peer returns; not timed
    space: str | None = None  # the prepared store that it starts from
    http: str | None = None  # the route that each ask is posted to, with `body`
    body: Mapping[str, Any] = {}
    asks: Callable[[Data], list[Ask]] = lambda _: [{}]
    wraps_peer: bool = False  # x2vec only calls this peer, and may take a tenth longer
    only: str | None = None  # a size


def flags(options: Mapping[str, Any]) -> str:
    """Python's options as the command line's."""
    words = []
    for name, value in options.items():
        dashes = "--no-" if value is False else "-" if len(name) == 1 else "--"
        words += [dashes + name.replace("_", "-"), *([] if isinstance(value, bool) else [str(value)])]
    return " ".join(words)
