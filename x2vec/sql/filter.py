"""The filter language of `--where` and `--rows`: parsed by DuckDB, checked, and written out again.

No character of the user's expression reaches the SQL except through `literal` or as a checked number.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import duckdb

from x2vec.compute.forking import at_fork
from x2vec.core.errors import UsageError, closest, did_you_mean, listed, quoted
from x2vec.sql.connection import connect, literal, seal
from x2vec.sql.operands import Column, Comparer, Operand, Value

MAX_LENGTH = 65_536
MAX_DEPTH = 32

Node = dict[str, Any]

_PREFIX = "SELECT 1 WHERE "
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_COMPARISONS = {
    "COMPARE_EQUAL": "=",
    "COMPARE_NOTEQUAL": "<>",
    "COMPARE_LESSTHAN": "<",
    "COMPARE_LESSTHANOREQUALTO": "<=",
    "COMPARE_GREATERTHAN": ">",
    "COMPARE_GREATERTHANOREQUALTO": ">=",
    "COMPARE_DISTINCT_FROM": "IS DISTINCT FROM",
    "COMPARE_NOT_DISTINCT_FROM": "IS NOT DISTINCT FROM",
}
_LIKES = {
    "~~": "LIKE",
    "!~~": "NOT LIKE",
    "~~*": "ILIKE",
    "!~~*": "NOT ILIKE",
    "like_escape": "LIKE",
    "not_like_escape": "NOT LIKE",
    "ilike_escape": "ILIKE",
    "not_ilike_escape": "NOT ILIKE",
}
_LITERALS = {"INTEGER": "number", "NUMERIC": "number", "STRING": "text", "BOOLEAN": "boolean"}
_ALLOWED = "A filter may use columns, values, comparisons, AND, OR, NOT, IN, LIKE, BETWEEN and IS NULL."
_TOO_DEEP = f"The filter is nested more than {MAX_DEPTH} deep."


@dataclass(frozen=True)
class Filter:
    sql: str  # a boolean expression that is safe to run; NULL means that the row is not selected
    columns: tuple[str, ...]  # the columns that it uses, spelt as they were given
    as_numbers: tuple[str, ...] = ()  # text columns that it orders as numbers
    as_times: tuple[str, ...] = ()  # text columns that it compares as dates


def compile_filter(expression: str, columns: Mapping[str, str]) -> Filter:
    """Check `expression` against `columns` (name to DuckDB type), or raise a `UsageError`."""
    writer = _Writer(expression, columns)
    sql = writer.condition(_parse(expression), 0)
    return Filter(sql, tuple(writer.used), tuple(writer.comparer.as_numbers), tuple(writer.comparer.as_times))


def without_values(expression: str, column: str, is_secret: Callable[[str], bool]) -> str:
    """A filter with each secret that it seeks in `column` replaced by a value that names nobody."""
    data = (_PREFIX + expression).encode()
    for value in sorted(_sought(_parse(expression), column), key=lambda node: -node["query_location"]):
        text, start = value["literal"].get("text", ""), value["query_location"]
        if is_secret(text.strip("%")):
            # A number may stand for an id in a column of numbers, and no id is a half.
            nobody = "0.5"
            if value["literal"]["kind"] == "STRING":
                nobody = "'0.5'" if re.fullmatch(r"-?[\d.]+", text) else "'(forgotten)'"
            data = data[:start] + nobody.encode() + data[start + value["query_location_length"] :]
    return data.decode().removeprefix(_PREFIX)


def _sought(node: Node, column: str) -> Iterator[Node]:
    """The constants that a condition tests `column` for. A bound, as in `id > 5`, stands for no one value."""
    if node["type"] in ("CONJUNCTION_AND", "CONJUNCTION_OR", "OPERATOR_NOT"):
        for child in node["children"]:
            yield from _sought(child, column)
    elif not re.search("THAN|BETWEEN", node["type"]):
        operands = [node.get("left"), node.get("right"), *node.get("children", ())]
        operands += [argument["expression"] for argument in node.get("arguments", ())]
        names = {".".join(each.get("column_names", ())).strip().casefold() for each in operands if each}
        if column.strip().casefold() in names:
            yield from (each for each in operands if each and each["type"] == "VALUE_CONSTANT")


@cache
def _parser() -> duckdb.DuckDBPyConnection:
    connection = connect()
    seal(connection)
    return connection


at_fork(after_in_child=_parser.cache_clear)  # another thread may have been using it


def _serialize(statement: str) -> Node:
    with _parser().cursor() as cursor:
        return json.loads(cursor.execute(f"SELECT json_serialize_sql({literal(statement)})").fetchall()[0][0])


@cache
def _bare_statement() -> Node:
    return _other_clauses(_serialize(_PREFIX + "true")["statements"][0]["node"])


def _other_clauses(statement: Node) -> Node:
    return {clause: value for clause, value in statement.items() if clause != "where_clause"}


def _parse(expression: str) -> Node:
    if not expression.strip():
        raise UsageError("The filter is empty. Write a condition, such as price > 10.")
    if len(expression) > MAX_LENGTH:
        raise UsageError(f"The filter is longer than {MAX_LENGTH:,} characters.")
    if re.search("[\0\ud800-\udfff]", expression):
        raise UsageError("The filter holds a character that is not text.")
    bare = _QUOTED.sub("x", expression)
    if re.search(r"--|/\*|[\[{$]", bare):  # none has a use, and each could hide nesting from the count below
        raise UsageError(f"Cannot read the filter {quoted(expression)}. {_ALLOWED}")
    depth = 0
    for bracket in re.findall("[()]", bare):
        depth += 1 if bracket == "(" else -1
        if depth > MAX_DEPTH:
            raise UsageError(_TOO_DEEP)
    try:
        tree = _serialize(_PREFIX + expression)
    except RecursionError:
        raise UsageError(_TOO_DEEP) from None
    if tree["error"]:
        reason = quoted(tree["error_message"].replace('"', "'"), 120)[1:-1].rstrip(".")
        raise UsageError(
            f"Cannot read the filter {quoted(expression)}: {reason}. Put text and dates in 'single quotes', "
            'and a column whose name has spaces or is a SQL word in "double quotes".'
        )
    statement = tree["statements"][0]["node"]
    if len(tree["statements"]) > 1 or _other_clauses(statement) != _bare_statement():
        raise UsageError(f"The filter must be one condition. {_ALLOWED}")
    return statement["where_clause"]


class _Writer:
    """Writes SQL for the allowed nodes of a parsed expression, and refuses all others."""

    def __init__(self, expression: str, columns: Mapping[str, str]) -> None:
        self.expression = expression
        self.columns = columns
        self.used: dict[str, None] = {}
        self.comparer = Comparer()

    def condition(self, node: Node, depth: int) -> str:
        if depth > MAX_DEPTH:
            raise UsageError(_TOO_DEEP)
        kind, children, compare = node["type"], node.get("children", []), self.comparer.compare
        if kind in ("CONJUNCTION_AND", "CONJUNCTION_OR"):
            word = kind.removeprefix("CONJUNCTION_")
            sql = f" {word} ".join(self.condition(child, depth + 1) for child in children)
        elif kind == "OPERATOR_NOT":
            sql = "NOT " + self.condition(children[0], depth + 1)
        elif kind in ("OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL"):
            sql = f"{self.operand(children[0]).sql} {kind.removeprefix('OPERATOR_').replace('_', ' ')}"
        elif kind in _COMPARISONS:
            left = self.operand(node["left"])
            sql = compare(left, _COMPARISONS[kind], self.operand(node["right"], left))
        elif kind == "COMPARE_BETWEEN":
            left = self.operand(node["input"])
            low, high = self.operand(node["lower"], left), self.operand(node["upper"], left)
            sql = f"({compare(left, '>=', low)}) AND ({compare(left, '<=', high)})"
        elif kind in ("COMPARE_IN", "COMPARE_NOT_IN"):
            left = self.operand(children[0])
            sql = self.comparer.among(left, [self.operand(child, left) for child in children[1:]])
            sql = sql if kind == "COMPARE_IN" else f"NOT ({sql})"
        elif kind == "FUNCTION" and node["function_name"] in _LIKES and len(node["arguments"]) in (2, 3):
            first, *rest = (argument["expression"] for argument in node["arguments"])
            left = self.operand(first)
            sql = self.comparer.like(
                left, _LIKES[node["function_name"]], *(self.operand(child, left) for child in rest)
            )
        else:
            sql = compare(self.operand(node), "=", Value("true", "boolean"))
        return f"({sql})"

    def operand(self, node: Node, against: Operand | None = None) -> Operand:
        kind = node["type"]
        if kind == "COLUMN_REF":
            return self.column(".".join(node["column_names"]), against)
        if kind == "VALUE_CONSTANT" and node["literal"]["kind"] == "NULL_LITERAL":
            raise UsageError("Nothing equals NULL in a filter. Write IS NULL or IS NOT NULL.")
        if kind == "VALUE_CONSTANT" and node["literal"]["kind"] in _LITERALS:
            return Value(node["literal"].get("text", ""), _LITERALS[node["literal"]["kind"]])
        if kind == "OPERATOR_CAST" and node["child"]["type"] in ("COLUMN_REF", "VALUE_CONSTANT"):
            target, child = node["type_expr"].get("type_name", "").upper(), self.operand(node["child"])
            if target == "BOOLEAN" and child.kind in ("boolean", "text"):  # how IS TRUE is parsed
                return child
            if target in ("DATE", "TIMESTAMP") and isinstance(child, Value):
                return Value(child.text, "time")
        if kind == "FUNCTION" and not node["is_operator"]:
            raise UsageError(f"The filter calls {quoted(node['function_name'])}. {_ALLOWED}")
        if re.search(r"\d{4}-\d\d?-\d", _QUOTED.sub("", self.expression)):
            raise UsageError("Put dates in single quotes in a filter, as in day >= '2024-01-31'.")
        raise UsageError(f"Cannot use the filter {quoted(self.expression)}. {_ALLOWED}")

    def column(self, name: str, against: Operand | None) -> Column:
        folded = name.strip().casefold()
        spellings = {known.casefold(): known for known in self.columns}
        found = name if name in self.columns else spellings.get(folded)
        if found is None:
            advice = did_you_mean([spellings[close] for close in closest(folded, spellings)])
            if isinstance(against, Column):
                how = "single quotes, not double" if f'"{name}"' in self.expression else "single quotes"
                advice += f" If it is a value, put it in {how}: {quoted(literal(name))[1:-1]}."
            raise UsageError(
                f"The filter names {quoted(name)}, which is not a column.{advice} "
                f"The columns are {listed(self.columns)}."
            )
        self.used[found] = None
        return Column(found, self.columns[found])
