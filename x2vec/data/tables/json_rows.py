"""JSON with an object on each line, or one array of objects. Any object may bring a new column."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import contiguous, from_texts, take, to_numpy
from x2vec.core.errors import DataError
from x2vec.data.sources import display_name, open_text
from x2vec.data.tables.batch import Batch, Chooser, check_width, column_names, folded
from x2vec.data.tables.settings import TableSettings
from x2vec.sql.connection import Stream, connect

# Each value as a CSV file would hold it. DuckDB's own reader of JSON would guess types from a sample.
_FIELDS = r"""
SELECT map_keys(fields), list_transform(map_values(fields), lambda value: CASE
    WHEN regexp_full_match(value, '-?\d+[.eE].*') THEN regexp_replace(value::DOUBLE::VARCHAR, '\.0$', '')
    WHEN value <> 'NaN' THEN value ->> '$'
END) FROM (SELECT text::JSON::MAP(VARCHAR, JSON) AS fields FROM records)
"""


def read_json(path: Path, settings: TableSettings, choose: Chooser) -> Iterator[Batch]:
    origin = display_name(path)
    with open_text(path, settings.encoding) as stream:
        text = stream.read()
    is_array = text[:1000].lstrip().startswith("[")
    unit = "row" if is_array else "line"
    with connect() as connection:

        def select(query: str, records: pa.Array) -> list[pa.Array]:
            connection.register("records", Stream(pa.table([records], ["text"]), 2048))
            try:
                return list(map(contiguous, connection.sql(query).to_arrow_table().columns))
            except (duckdb.Error, pa.ArrowException, OSError):
                raise _fault([text] if is_array else text.split("\n"), origin) from None

        records = from_texts([text])
        if is_array:
            [records] = select("SELECT unnest(text::JSON::JSON[])::VARCHAR FROM records", records)
        else:
            records = pc.utf8_trim_whitespace(pc.split_pattern(records, "\n").flatten())
        numbers = np.flatnonzero(to_numpy(pc.binary_length(records), 1)) + 1
        records = records.take(numbers - 1)
        if not (are_objects := to_numpy(pc.starts_with(records, "{"), False)).all():
            number = numbers[are_objects.argmin()]
            raise DataError(f"{unit.capitalize()} {number:,} of {origin} is not a JSON object.")
        keys, values = select(_FIELDS, records)
    fields = _fields(keys, origin)
    names = dict(zip(column_names(list(fields), origin), fields.values(), strict=True))
    wanted, rows = choose(origin, list(names)), to_numpy(keys.value_parent_indices())
    columns, left_out = [], {}
    for name in wanted:
        places = np.full(len(numbers), -1)
        places[rows[names[name]]] = names[name]
        columns.append(take(values.flatten(), places).cast(pa.large_string()).fill_null(""))
        if (places < 0).any():
            left_out[name] = np.flatnonzero(places < 0).tolist()
    yield Batch(pa.table(columns, wanted), origin, numbers, unit, ".", True, left_out)


def _fields(keys: pa.Array, origin: str) -> dict[str, np.ndarray]:
    """By column, its places among all the fields. Spellings that no object has together are one column."""
    encoded, rows = keys.flatten().dictionary_encode(), to_numpy(keys.value_parent_indices())
    if not len(encoded):
        raise DataError(f"{origin} is empty.")
    check_width(len(encoded.dictionary), origin)
    codes = to_numpy(encoded.indices)
    groups = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
    spellings: dict[str, str] = {}
    fields: dict[str, np.ndarray] = {}
    for key, places in zip(encoded.dictionary.to_pylist(), groups, strict=True):
        name = spellings.setdefault(folded(key), key)
        if name in fields and not np.isin(rows[places], rows[fields[name]]).any():
            fields[name] = np.concatenate([fields[name], places])
        else:
            fields[key] = places
    return fields


def _fault(documents: list[str], origin: str) -> DataError:
    """DuckDB does not say where."""
    advice = "The file should have one object on each line, or one array of objects."
    for line, text in enumerate(documents, 1):
        try:
            with suppress(RecursionError):
                json.loads(text if text.strip() else "{}")
        except ValueError as error:
            line += min(getattr(error, "lineno", 1), text.rstrip().count("\n") + 1) - 1
            return DataError(
                f"Line {line:,} of {origin} is not valid JSON ({getattr(error, 'msg', error)}). {advice}"
            )
    return DataError(f"{origin} has a repeated field, half a character or too many levels. {advice}")
