"""The small JSON file that makes a version: its settings, and the parts that it names."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from x2vec.core.errors import StoreError

FORMAT = 1


@dataclass(frozen=True)
class Part:
    """An immutable file, which several versions may share."""

    file: str
    size: int
    sha256: str


def is_derived(role: str) -> bool:
    """Whether the part in this role can be rebuilt from the others."""
    return role.startswith(("lookup", "index"))


def read_json(path: Path) -> dict[str, Any]:
    """One of the store's own JSON files, if this release knows its format."""
    try:
        content = json.loads(path.read_bytes())
        newer = content["format"] > FORMAT
    except (ValueError, KeyError, TypeError) as error:
        raise StoreError(f"{path} is damaged ({error}).") from None
    if newer:
        raise StoreError(
            f"{path} has store format {content['format']}; this x2vec reads up to {FORMAT}. Upgrade x2vec."
        )
    return dict(content)


@dataclass(frozen=True)
class Manifest:
    kind: str  # what the keys are: words, items, table or imported
    method: str | None
    metric: str
    dim: int
    size: int  # keys, the delta included
    settings: dict[str, Any] = field(default_factory=dict)
    report: dict[str, Any] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)  # what the user has set since, kept by a retrain
    indexes: dict[str, dict[str, Any]] = field(default_factory=dict)  # by the role of the index's part
    analyses: dict[str, dict[str, Any]] = field(
        default_factory=dict
    )  # reports; each has a part "analysis-NAME"
    parts: dict[str, Part] = field(default_factory=dict)  # by role
    action: str = ""  # what published this version
    version: int = 0
    training: int = 0  # the version whose training the vectors descend from
    created: str = ""
    format: int = FORMAT

    @classmethod
    def read(cls, path: Path) -> Self:
        content = read_json(path)
        try:
            parts = {role: Part(**part) for role, part in content.pop("parts").items()}
            if any(Path(part.file).name != part.file for part in parts.values()):
                raise TypeError("a part lies outside the space")
            return cls(**content, parts=parts)
        except (KeyError, TypeError, AttributeError) as error:
            raise StoreError(f"{path} is damaged ({error}).") from None

    def to_json(self) -> str:
        return json.dumps(vars(self), indent=1, default=vars)
