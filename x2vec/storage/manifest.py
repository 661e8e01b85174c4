"""The small JSON file that makes a version: its settings, and the parts that it names."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from x2vec.core.errors import DamagedError
from x2vec.storage.json_files import FORMAT, read_json, write_json


@dataclass(frozen=True)
class Part:
    """An immutable file, which several versions may share."""

    file: str
    size: int
    sha256: str


def is_derived(role: str) -> bool:
    """Whether the part in this role can be rebuilt from the others."""
    return role.startswith(("lookup", "index"))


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
    # The updates whose input the store alone has: by their version, how many rows each brought.
    updates: dict[str, int] = field(default_factory=dict)
    key_type: str | None = None  # that the keys had in a data frame
    forgotten: int = 0  # how many of the space's `Forgotten` customers have been erased from this version
    origin: str = ""  # tells this space from any other that has had its name
    action: str = ""  # what published this version
    version: int = 0
    training: int = 0  # the version whose training the vectors descend from
    created: str = ""
    format: int = FORMAT

    @property
    def files(self) -> set[str]:
        return {part.file for part in self.parts.values()}

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls._of(read_json(path))
        except (KeyError, TypeError, AttributeError) as error:
            raise DamagedError(f"{path} is damaged ({error}).") from None

    @classmethod
    def _of(cls, content: dict[str, Any]) -> Self:
        parts = {role: Part(**part) for role, part in content.pop("parts").items()}
        if any(Path(part.file).name != part.file for part in parts.values()):
            raise TypeError("a part lies outside the space")
        if "updates" not in content:
            content["updates"] = _updates_of_format_1(content["report"], content["training"])
        return cls(**content, parts=parts)

    def _plain(self) -> dict[str, Any]:
        return json.loads(json.dumps(vars(self), default=vars))

    def write(self, path: Path) -> None:
        write_json(path, self._plain())

    def as_read(self) -> Self:
        """Equal to what `read` would give, with lists for tuples."""
        return self._of(self._plain())


def _updates_of_format_1(report: dict[str, Any], training: int) -> dict[str, int]:
    """Format 1 shows its last update only in the report."""
    added = [row["rows"] for row in report.get("input_rows", ()) if row["outcome"] == "added"]
    rows = added[0] if added else report.get("new_rows")
    return {} if rows is None else {str(training): rows}
