"""What this layer must ask of a space's kind. `kinds.base.Kind` adds the rest."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Mapping
from functools import cache
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from x2vec.registry import KINDS, registered

if TYPE_CHECKING:
    from x2vec.storage.folder import SpaceFolder
    from x2vec.storage.manifest import Manifest
    from x2vec.storage.writer import Writer


class Sent(NamedTuple):
    model: Mapping[str, object]
    sizes: dict[str, int]  # for `Manifest.updates`


class KindRules:
    is_aligned: ClassVar[bool] = False  # a retrain rotates its vectors onto the earlier ones
    keeps_events: ClassVar[bool] = False  # its model holds customers' histories

    def __init__(self, name: str) -> None:
        self.name = name

    def normalized(self, key: str, manifest: Manifest) -> str:
        """A key as the training would have spelt it."""
        return unicodedata.normalize("NFC", key)

    def advice_on_unknown(self, key: str, manifest: Manifest) -> str:
        """A sentence to append to the error, or nothing."""
        return ""

    def erased(self, writer: Writer, manifest: Manifest) -> Manifest:
        """A version that is about to be published, with nothing of the space's forgotten customers."""
        return manifest

    def without_events(self, model: Mapping[str, object]) -> Mapping[str, object]:
        """For a backup that holds no customer's history."""
        return model

    def with_updates(
        self,
        model: Mapping[str, object],
        settings: Mapping[str, object],
        folder: SpaceFolder,
        current: Manifest,
        updates: Collection[str],
    ) -> Sent | None:
        """A `model` with what these updates sent to the `current` version; None if it cannot take that in."""
        return None


@cache
def rules_of(kind: str) -> KindRules:
    return registered(KINDS, kind, "kind of data")(kind)
