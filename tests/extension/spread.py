"""A toy analysis."""

import numpy as np
import pyarrow as pa
from pydantic import Field

from x2vec.analysis.base import Analysis, Findings
from x2vec.core.methods import Method, Methods
from x2vec.core.settings import Settings


class SpreadSettings(Settings):
    norm_order: int = Field(2, ge=1, description="1 adds up the differences, and 2 their squares.")


def fit(vectors):
    return vectors.mean(axis=0)


def columns(vectors, centre, order):
    return {"spread": pa.array(np.linalg.norm(vectors - centre, order, axis=1))}


class Spread(Analysis):
    """Measure how far each key lies from the centre."""

    name = "spread"
    methods = Methods({"mean": Method(SpreadSettings, __name__)})

    @classmethod
    def fit(cls, loaded, method, settings):
        centre = cls.methods[method].fit(loaded.vectors)
        return Findings(columns(loaded.vectors, centre, settings.norm_order), model={"centre": centre})

    def extend(self, new):
        return columns(new.vectors, self._model["centre"], self.settings["norm_order"])
