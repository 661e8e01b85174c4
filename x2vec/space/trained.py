"""What a training, an update or an import hands over to be published."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from x2vec.storage.contents import Contents


class KeyedColumns(NamedTuple):
    keys: pa.Array
    columns: pa.Table


@dataclass(frozen=True)
class Trained:
    """The training's own output. What the user owns is added by `ownership.carry_over`."""

    contents: Contents
    metric: str
    settings: dict[str, Any] = field(default_factory=dict)
    # Arrays and Arrow tables. A table `rare` (key, count) lets an unknown key be explained.
    model: Mapping[str, Any] = field(default_factory=dict)
    # Plain JSON for `info`. `rows` (input used) and `score` (held out) are watched for a collapse.
    report: dict[str, Any] = field(default_factory=dict)
    searchable: tuple[str, ...] = ()  # model arrays to index; see `parts.with_model_index`
    options: dict[str, Any] = field(default_factory=dict)  # changes to `Manifest.options`

    # Whether the kind rotates its vectors onto those of the version that they replace. Publishing sets this.
    aligned: bool = False
    # Whether the keys are places in the input, which may stand for other rows in the next one.
    numbered: bool = False
    # The type that the keys had in the user's data frame: see `core.tabular.typed_keys`.
    key_type: str | None = None
    # Gives a uint64 for each row's content, by which numbered rows are followed from input to input.
    digests: Callable[[], np.ndarray] | None = None
    # Columns that the user gave beside the input. They are the user's, as if set afterwards.
    catalogue: KeyedColumns | None = None
    # Which of the replaced version's `Manifest.updates` the result takes in, or has found in its input.
    covered_updates: Sequence[str] = ()
    updates: dict[str, int] = field(default_factory=dict)  # the new `Manifest.updates`
    forgotten: int = 0  # the new `Manifest.forgotten`
