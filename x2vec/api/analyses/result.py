"""What the results of all analyses share."""

from __future__ import annotations

from dataclasses import dataclass

from x2vec.core.tabular import Tabular
from x2vec.space.loaded import Loaded


@dataclass(frozen=True, eq=False, repr=False)
class Analysed(Tabular):
    """A result that stays with the version that it was made from."""

    _loaded: Loaded

    @property
    def space(self) -> str:
        return self._loaded.name

    @property
    def version(self) -> int:
        return self._loaded.manifest.version

    @property
    def keys(self) -> list[str]:
        return self._loaded.keys
