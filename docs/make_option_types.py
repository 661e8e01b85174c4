"""Write the types and the help of Python's options from the settings. A test fails when they are outdated."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from x2vec.analysis.base import analysis_named
from x2vec.analysis.clustering.settings import CutSettings
from x2vec.analysis.image.settings import SegmentSettings
from x2vec.core.errors import with_keywords
from x2vec.core.options import Offered, offered
from x2vec.data.tables.settings import TableSettings
from x2vec.data.text.settings import TextSettings
from x2vec.data.vectors.settings import ExportSettings, ImportSettings
from x2vec.embedding.counts.settings import SvdSettings
from x2vec.embedding.settings import MethodSettings, TuneSettings
from x2vec.kinds.base import kind_named, kinds_able_to
from x2vec.kinds.options import embed_options, evaluate_options, training_options, update_options
from x2vec.space import options as queries

API = Path(__file__).parents[1] / "x2vec/api"
HEAD = '''"""The types of the options. `make docs` writes this from the settings, so change those."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from numpy.typing import ArrayLike

from x2vec.core.types import Key, Keys, PathLike, Source

'''
# Where Python takes more than a flag can.
WIDER = {
    "minus": "Keys | ArrayLike",
    "exclude": "Keys",
    "user": "Key",
    "scheduler": "object",
    "size": "str | int | tuple[int, int]",
}
TRAININGS = {
    "Word": "words",
    "Item": "items",
    "Table": "table",
    "Document": "documents",
    "Graph": "graph",
    "Image": "images",
    "Series": "series",
}
ANALYSES = {"Cluster": "cluster", "Map": "map", "Outlier": "outliers", "Predict": "predict"}
FORCE = Offered([bool], [False], "Go ahead even if that loses what you have stored, or most rows or keys.")
SCHEDULER = offered(queries.SimilarMany)["scheduler"]


def merged(*groups: dict[str, Offered]) -> dict[str, Offered]:
    found: dict[str, Offered] = {}
    for group in groups:
        for name, option in group.items():
            earlier = found.get(name, option)
            found[name] = earlier._replace(types=earlier.types + option.types)
    return found


def method_option(methods: Any) -> dict[str, Offered]:
    return {
        "method": Offered([Literal[tuple(methods)]], [], f"{', '.join(methods)}. Default: {methods.default}.")
    }


def training(kind: Any) -> dict[str, Offered]:
    return (
        method_option(kind.training().methods)
        | training_options(kind)
        | {"force": FORCE, "scheduler": SCHEDULER}
    )


def option_groups() -> dict[str, dict[str, Offered]]:
    """Smaller ones come first, so that the others can inherit from them."""
    analyses = {name: analysis_named(analysis).methods.options() for name, analysis in ANALYSES.items()}
    new_inputs = merged(embed_options(), offered(ImportSettings))
    updated = merged(update_options(), *map(training_options, kinds_able_to("update")))
    del analyses["Predict"]["column"]
    return {
        "Run": offered(MethodSettings),
        "Read": offered(TableSettings),
        "Text": offered(TextSettings),
        "Import": offered(ImportSettings),
        "Export": offered(ExportSettings),
        "Embed": embed_options(),
        "Rebuild": {name: option for name, option in new_inputs.items() if name != "keys"},
        "NewInput": new_inputs,
        "Evaluate": evaluate_options(),
        "Similar": offered(queries.Similar, skip=["k"]),
        "SimilarMany": offered(queries.SimilarMany, skip=["k"]),
        "Analogy": offered(queries.Analogy, skip=["k"]),
        "Recommend": offered(queries.Recommend, skip=["k"]),
        "Cut": offered(CutSettings, skip=["k"]),
        "Segment": offered(SegmentSettings),
        "Cooccurrence": offered(
            TextSettings, SvdSettings, skip=["window", "min_count", "weighting", "dim", "power"]
        ),
        **{name: training(kind_named(kind)) for name, kind in TRAININGS.items()},
        "Update": {name: option for name, option in updated.items() if name not in ("dim", "min_count")},
        "Tune": merged(offered(TuneSettings), updated),
        **analyses,
        "PredictNew": merged(analyses["Predict"], new_inputs),
    }


def type_text(name: str, option: Offered) -> str:
    """Every option may be None, which stands for one that was not given."""
    if name in WIDER or Any in option.types:
        text = WIDER.get(name, "Source")
        return text if text in ("object", "Source") else f"{text} | None"
    choices = dict.fromkeys(
        each for kind in option.types if get_origin(kind) is Literal for each in get_args(kind)
    )
    names = {Path: "PathLike", tuple[str, ...]: "Sequence[str]"}
    plain = dict.fromkeys(
        names.get(kind) or kind.__name__ for kind in option.types if get_origin(kind) is not Literal
    )
    return " | ".join([*plain, *([f"Literal{list(choices)}"] if choices else []), "None"])


def types_module() -> str:
    text, written = HEAD, {}
    for name, analysis in ANALYSES.items():
        text += f"{name}Method = Literal{list(analysis_named(analysis).methods)}\n"
    for group, options in option_groups().items():
        fields = {name: type_text(name, option) for name, option in options.items()}
        bases, own = [], dict(fields)
        for base, inherited in sorted(written.items(), key=lambda entry: -len(entry[1])):
            if inherited.items() <= fields.items() and len(own.keys() & inherited.keys()) > 1:
                bases.append(f"{base}Options")
                own = {name: kind for name, kind in own.items() if name not in inherited}
        text += f"\nclass {group}Options({', '.join(bases or ['TypedDict'])}, total=False):\n"
        text += "".join(f"    {name}: {kind}\n" for name, kind in own.items()) or "    pass\n"
        written[group] = fields
    ruff = [sys.executable, "-m", "ruff", "format", "--stdin-filename", API / "options.py"]
    return subprocess.run(ruff, input=text, capture_output=True, text=True, check=True).stdout


def files() -> dict[Path, str]:
    lines = {
        f"{group}Options": [f"    {name}: {with_keywords(option.help)}" for name, option in options.items()]
        for group, options in option_groups().items()
    }
    return {API / "options.py": types_module(), API / "option_help.json": json.dumps(lines, indent=0) + "\n"}


if __name__ == "__main__":
    for path, content in files().items():
        path.write_text(content, encoding="utf-8")
