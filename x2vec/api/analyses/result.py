"""What the results of all analyses share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from x2vec.api.kinds.registry import KINDS
from x2vec.api.loaded import Loaded
from x2vec.core.lazy import load

if TYPE_CHECKING:
    from x2vec.api.kinds.features import Inputs


@dataclass(frozen=True, eq=False, repr=False)
class Analysed:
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


def read_new(loaded: Loaded, path: str, as_vectors: bool, options: Mapping[str, Any]) -> Inputs:
    """A file to set against a result: what `embed` takes, or vectors where the space embeds no new keys.

    Words embed whole texts, and a file of word vectors would pass for one.
    """
    kind = loaded.manifest.kind
    embeds = kind in KINDS and kind != "words" and hasattr(load(KINDS[kind].module), "embed")
    given = ([path], None) if embeds and not as_vectors else (None, path)
    return load("api.kinds.features:new_inputs")(loaded, *given, options)
