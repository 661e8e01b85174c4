"""The kinds of data and the analyses, by name. A new one is a class and an entry here.

The entries are text, so that any layer may look one up, and a command imports only what it uses.
"""

from collections.abc import Mapping
from pkgutil import resolve_name

from x2vec.core.errors import UsageError, closest, did_you_mean, listed, quoted

KINDS = {
    "words": "x2vec.kinds.words.kind:Words",
    "items": "x2vec.kinds.items.kind:Items",
    "table": "x2vec.kinds.features.kind:Tables",
    "documents": "x2vec.kinds.documents.kind:Documents",
    "graph": "x2vec.kinds.graph.kind:Graph",
    "images": "x2vec.kinds.features.kind:Images",
    "series": "x2vec.kinds.features.kind:Series",
    "imported": "x2vec.kinds.imported:Imported",
}
ANALYSES = {
    "cluster": "x2vec.analysis.clustering.result:Clustering",
    "map": "x2vec.analysis.maps.result:Map",
    "outliers": "x2vec.analysis.outliers.result:Outliers",
    "predict": "x2vec.analysis.prediction.result:Prediction",
}


def registered(entries: Mapping[str, str], name: str, what: str) -> type:
    if not isinstance(name, str) or name not in entries:
        advice = did_you_mean(closest(str(name), entries)) or f" Choose from {listed(entries)}."
        raise UsageError(f"There is no {what} {quoted(name)}.{advice}")
    return resolve_name(entries[name])
