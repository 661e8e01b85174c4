"""How a filter's columns and values compare, when their types differ."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from x2vec.core.errors import UsageError, quoted
from x2vec.sql.connection import identifier, literal
from x2vec.sql.zones import ZONED, zone_in, zone_rules

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ].+)?", re.ASCII)
_LONG_INTEGER = re.compile(r"[-+]?\d{16,38}")  # more digits than a DOUBLE keeps
_TYPES = {
    "number": r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|REAL|DOUBLE|DECIMAL(\(.*\))?",
    "time": r"DATE|TIMESTAMP.*",
    "boolean": r"BOOL(EAN)?",
}
_PLURALS = {"number": "numbers", "time": "dates", "boolean": "true and false", "text": "text"}
_TRUTHS = {"true": "true", "yes": "true", "1": "true", "false": "false", "no": "false", "0": "false"}
_EQUALITIES = ("=", "<>", "IS DISTINCT FROM", "IS NOT DISTINCT FROM")


@dataclass(frozen=True)
class Column:
    name: str
    type: str

    @property
    def kind(self) -> str:
        return next((kind for kind, types in _TYPES.items() if re.fullmatch(types, self.type)), "text")

    @property
    def sql(self) -> str:
        name = identifier(self.name)
        if self.type in ("FLOAT", "REAL", "DOUBLE"):
            return f"nullif({name}, 'nan')"  # DuckDB orders NaN above every number
        if self.type.startswith(("TIMESTAMPTZ", ZONED)):
            return f"timezone('UTC', {name})"
        return f"CAST({name} AS VARCHAR)" if self.kind == "text" and self.type != "VARCHAR" else name

    def read_as(self, kind: str) -> str:
        """SQL for the column as `kind`: NULL where its text is no such thing."""
        if self.kind != "text" or kind == "text":
            return self.sql
        if kind == "boolean":
            return f"TRY_CAST({self.sql} AS BOOLEAN)"
        # Bare casts would read 'nan' and '1_0' as numbers, round '0.5' to 1, and put '01/02/24' in 2001.
        pattern, target = {
            "number": (_NUMBER.pattern, "DOUBLE"),
            "integer": (r"[-+]?\d+", "HUGEINT"),
            "time": (r"\d{4}[-/].+", "TIMESTAMP"),
        }[kind]
        text = f"trim({self.sql})"
        return (
            f"CASE WHEN regexp_full_match({text}, {literal(pattern)}) THEN TRY_CAST({text} AS {target}) END"
        )


@dataclass(frozen=True)
class Value:
    text: str
    kind: str

    @property
    def sql(self) -> str:
        return literal(self.text)

    def read_as(self, kind: str, zone: str | None = None) -> str | None:
        """SQL for the value as `kind`, if it is one. A time with no offset is in `zone`."""
        text = self.text.strip()
        if kind in ("number", "integer"):
            return text if _NUMBER.fullmatch(text) else None
        if kind == "boolean":
            return _TRUTHS.get(text.lower())
        if kind == "time":
            with suppress(ValueError, OverflowError):
                time = datetime.fromisoformat(text if _DATE.fullmatch(text) else "")
                if zone and not time.tzinfo:
                    time = time.replace(tzinfo=zone_rules(zone))
                time = time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
                return f"TIMESTAMP {literal(time)}"
            return None
        return self.sql


Operand = Column | Value


class Comparer:
    """Writes comparisons, and notes the text columns that they read as something else."""

    def __init__(self) -> None:
        self.as_numbers: dict[str, None] = {}
        self.as_times: dict[str, None] = {}

    def compare(self, left: Operand, operator: str, right: Operand) -> str:
        ordered = operator not in _EQUALITIES
        kind = _common_kind(left, right, ordered)
        first, second = self._read(left, kind, right, ordered), self._read(right, kind, left, ordered)
        sql = f"{first} {operator} {second}"
        if ordered and kind == "text" and isinstance(left, Column) and isinstance(right, Column):
            return f"coalesce({left.read_as('number')} {operator} {right.read_as('number')}, {sql})"
        return _decided(sql, operator == "<>", kind, left, right) if operator in ("=", "<>") else sql

    def among(self, left: Operand, options: list[Operand]) -> str:
        groups: dict[str, list[Operand]] = {}
        for option in options:
            groups.setdefault(_common_kind(left, option, False), []).append(option)
        tests = []
        for kind, group in groups.items():
            values = ", ".join(self._read(option, kind, left, False) for option in group)
            tests.append(
                _decided(f"{self._read(left, kind, group[0], False)} IN ({values})", False, kind, left)
            )
        return " OR ".join(tests)

    def like(self, left: Operand, operator: str, *pattern: Operand) -> str:
        """`pattern` is the pattern and, if there is one, its escape character."""
        texts = [part.text for part in pattern if isinstance(part, Value) and part.kind == "text"]
        if len(texts) < len(pattern):
            raise UsageError("LIKE takes a pattern in single quotes, as in name LIKE '%mug%'.")
        if len(texts) == 2 and (
            len(texts[1].encode()) != 1 or texts[0].replace(texts[1] * 2, "").endswith(texts[1])
        ):
            raise UsageError("ESCAPE takes one character, and the pattern cannot end with it.")
        return f"CAST({left.sql} AS VARCHAR) {operator} {' ESCAPE '.join(map(literal, texts))}"

    def _read(self, operand: Operand, kind: str, other: Operand, ordered: bool) -> str:
        if isinstance(operand, Value) and isinstance(other, Column):
            sql = operand.read_as(kind, zone_in(other.type))
        else:
            sql = operand.read_as(kind)
        if sql is None or (isinstance(operand, Column) and operand.kind not in (kind, "text")):
            column, rest = (operand, other) if isinstance(operand, Column) else (other, operand)
            advice = " Write dates as '2024-01-31' or '2024-01-31 18:30'." if kind == "time" else ""
            held = (
                f"{quoted(column.name)}, which holds {_PLURALS[column.kind]},"
                if isinstance(column, Column)
                else quoted(column.text)
            )
            shown = quoted(rest.name if isinstance(rest, Column) else rest.text)
            raise UsageError(f"The filter cannot compare {held} with {shown}.{advice}")
        if isinstance(operand, Column) and operand.kind == "text":
            if kind == "time":
                self.as_times[operand.name] = None
            elif kind in ("number", "integer") and ordered:
                self.as_numbers[operand.name] = None
        return sql


def _common_kind(left: Operand, right: Operand, ordered: bool) -> str:
    """A typed column decides. Against text the value does, and a quoted one is text unless it is ordered."""
    for operand in (left, right):
        if isinstance(operand, Column) and operand.kind != "text":
            return operand.kind
    for operand in (right, left):
        if isinstance(operand, Value):
            kind = operand.kind
            if kind == "text" and ordered:
                kind = next((other for other in ("number", "time") if operand.read_as(other)), kind)
            return "integer" if kind == "number" and _LONG_INTEGER.fullmatch(operand.text) else kind
    return "text"


def _decided(sql: str, otherwise: bool, kind: str, *operands: Operand) -> str:
    """Text that is no number is known to differ from every number: `code <> 7` holds for 'A7'."""
    if kind == "text" or not any(isinstance(each, Column) and each.kind == "text" for each in operands):
        return sql
    present = " AND ".join(f"{each.sql} IS NOT NULL" for each in operands if isinstance(each, Column))
    return f"CASE WHEN {present} THEN coalesce({sql}, {otherwise}) END"
