"""Which clustering methods exist. A new method is one module and one entry here. Light."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from x2vec.analysis.clustering import settings
from x2vec.core.errors import UsageError, listed, quoted
from x2vec.core.lazy import load
from x2vec.core.settings import flag, split_options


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
    if not isinstance(method, str) or method not in METHODS:
        raise UsageError(f"--method cannot be {quoted(method)}. Choose from {listed(METHODS)}.")
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        users = [other for other, entry in METHODS.items() if name in entry.settings.model_fields]
        if users and method not in users:
            raise UsageError(f"--method {method} does not use {flag(name)}. It is for {listed(users)}.")
    return split_options(given, METHODS[method].settings)[0]
