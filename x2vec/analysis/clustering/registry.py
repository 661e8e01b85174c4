"""Which clustering methods exist. A new method is one module and one entry here. Light."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from x2vec.analysis.clustering import settings
from x2vec.analysis.methods import parse_method
from x2vec.core.lazy import load


class Method(NamedTuple):
    """`module` has `fit(points, settings) -> Fit`, and `assign(model, points, settings) -> labels` unless a
    new point simply joins its nearest key. A soft method has `memberships` too, with the same arguments."""

    settings: type[settings.ClusterSettings]
    module: str


METHODS = {
    "kmeans": Method(settings.KMeansSettings, "kmeans"),
    "gmm": Method(settings.GmmSettings, "gmm"),
    "agglomerative": Method(settings.AgglomerativeSettings, "agglomerative"),
    "spectral": Method(settings.SpectralSettings, "spectral"),
    "kernel-kmeans": Method(settings.KernelKMeansSettings, "kernel_kmeans"),
}


def implementation(method: str) -> Any:
    return load(f"analysis.clustering.{METHODS[method].module}")


def parse(method: str, options: Mapping[str, Any]) -> Any:
    """A method's settings. None stands for an option that was not given."""
    return parse_method({name: entry.settings for name, entry in METHODS.items()}, method, options)
