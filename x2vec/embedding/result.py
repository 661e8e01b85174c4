"""What every method returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Embedding:
    vectors: np.ndarray  # (keys, dim) float32
    model: dict[str, np.ndarray] = field(default_factory=dict)  # arrays that later calls need
    report: dict[str, Any] = field(default_factory=dict)  # findings for `info`; plain JSON values
    resolved: dict[str, Any] = field(default_factory=dict)  # settings chosen from the data, as used
    rotating: tuple[str, ...] = ()  # the model's arrays that share the vectors' axes, and so turn with them
