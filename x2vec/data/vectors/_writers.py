"""Each format's layout, written a block of rows at a time on all cores."""

import json
from collections.abc import Callable
from functools import partial
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from x2vec.compute.arrow import from_texts, text_buffers
from x2vec.compute.threads import in_threads, spans
from x2vec.core.errors import DataError
from x2vec.core.progress import task
from x2vec.data.vectors.vector_set import VectorSet

_MAX_NPZ_KEY_BYTES = 1 << 32


def _write_rows(out: IO[bytes], vectors: np.ndarray, encode: Callable[[slice], Any]) -> None:
    blocks = spans(len(vectors), 1 + (1 << 17) // vectors.shape[1])
    with task("Writing vectors", len(vectors), "vectors") as progress:
        for rows, data in zip(blocks, in_threads(encode, blocks), strict=True):
            out.write(data)
            progress.advance(rows.stop - rows.start)


def _joined(*parts: pa.Array | str) -> memoryview:
    """Row after row of `parts`, each a column of text or the same text for all."""
    columns = [pa.scalar(part, pa.large_string()) if isinstance(part, str) else part for part in (*parts, "")]
    return text_buffers(pc.binary_join_element_wise(*columns))[0].data


def _numbers(vectors: np.ndarray, separator: str) -> pa.Array:
    """Each row as text, in the fewest digits that give the same float32 back."""
    texts = pa.array(vectors.ravel()).cast(pa.large_string())
    rows = pa.LargeListArray.from_arrays(pa.array(np.arange(len(vectors) + 1) * vectors.shape[1]), texts)
    return pc.binary_join(rows, pa.scalar(separator, pa.large_string()))


def _write_word2vec(vector_set: VectorSet, out: IO[bytes], header: bool = True) -> None:
    keys, vectors = vector_set.keys, vector_set.vectors

    def encode(rows: slice) -> memoryview:
        numbers = _numbers(vectors[rows], " ")
        if vectors.shape[1] == 1:  # the key 2 with the value 1 would pass for a header
            numbers = pc.replace_substring_regex(numbers, r"^\d+$", r"\0.0")
        return _joined(keys[rows], " ", numbers, "\n")

    out.write(b"%d %d\n" % vectors.shape if header else b"")
    _write_rows(out, vectors, encode)


def _write_binary(vector_set: VectorSet, out: IO[bytes]) -> None:
    keys, vectors = vector_set.keys, vector_set.vectors

    def encode(rows: slice) -> bytes:
        records = zip(keys[rows].to_pylist(), vectors[rows].astype("<f4"), strict=True)
        return b"".join([b"%b %b\n" % (key.encode(), vector.tobytes()) for key, vector in records])

    out.write(b"%d %d\n" % vectors.shape)
    _write_rows(out, vectors, encode)


def _write_npy(vector_set: VectorSet, out: IO[bytes], keys_out: IO[bytes]) -> None:
    vectors = np.ascontiguousarray(vector_set.vectors)
    np.lib.format.write_array_header_1_0(out, np.lib.format.header_data_from_array_1_0(vectors))
    _write_rows(out, vectors, lambda rows: vectors[rows].tobytes())
    keys_out.write(_joined(vector_set.keys, "\n"))


def _write_npz(vector_set: VectorSet, out: IO[bytes]) -> None:
    arrays: dict[str, Any] = {"vectors": vector_set.vectors}
    for name, column in (("keys", vector_set.keys), ("labels", vector_set.labels)):
        if column is not None:
            if 4 * len(column) * (pc.max(pc.utf8_length(column)).as_py() or 0) > _MAX_NPZ_KEY_BYTES:
                raise DataError(f"NumPy would pad the {name} to the longest, over 4 GB. Export to .parquet.")
            arrays[name] = np.array([text or "" for text in column.to_pylist()], str)
    if vector_set.metric:
        arrays["metric"] = np.array(str(vector_set.metric))
    np.savez(out, allow_pickle=False, **arrays)


def _write_parquet(vector_set: VectorSet, out: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    table = vector_set.to_arrow()
    groups = spans(len(table), 1 + (1 << 23) // vector_set.vectors.shape[1])
    repeating = table.column_names[1:-1]  # a dictionary of floats, which never repeat, only costs time
    with (
        pq.ParquetWriter(out, table.schema, use_dictionary=repeating, write_statistics=repeating) as writer,
        task("Writing vectors", len(table), "vectors") as progress,
    ):
        for rows in groups:
            writer.write_table(table[rows])
            progress.advance(rows.stop - rows.start)


def _described(vector_set: VectorSet) -> tuple[pa.Table, str]:
    """`to_arrow` without its vectors, and the name of their column."""
    table = vector_set.to_arrow()
    return table.remove_column(table.num_columns - 1), table.column_names[-1]


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return json.dumps(value, default=str) if isinstance(value, list | dict | bool) else str(value)


def _csv_cell(value: Any) -> str:
    text = _cell(value)
    return text if value is None or isinstance(value, int | float) else '"' + text.replace('"', '""') + '"'


def _write_csv(vector_set: VectorSet, out: IO[bytes]) -> None:
    (table, _), vectors = _described(vector_set), vector_set.vectors
    taken = any(name.lower().startswith("dim_") for name in table.column_names)
    names = [f"{'x2vec_' * taken}dim_{column}" for column in range(vectors.shape[1])]

    def encode(rows: slice) -> memoryview:
        cells = [from_texts(list(map(_csv_cell, column.to_pylist()))) for column in table[rows].columns]
        return _joined(
            *(part for column in cells for part in (column, ",")), _numbers(vectors[rows], ","), "\n"
        )

    out.write(",".join([*map(_csv_cell, table.column_names), *names]).encode() + b"\n")
    _write_rows(out, vectors, encode)


def _write_jsonl(vector_set: VectorSet, out: IO[bytes]) -> None:
    (table, name), vectors = _described(vector_set), vector_set.vectors
    to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode

    def finite(value: Any) -> Any:
        return None if isinstance(value, float) and not np.isfinite(value) else value  # JSON has no NaN

    def encode(rows: slice) -> memoryview:
        objects = [to_json({n: finite(v) for n, v in row.items()})[:-1] for row in table[rows].to_pylist()]
        return _joined(from_texts(objects), f', "{name}": [', _numbers(vectors[rows], ","), "]}\n")

    _write_rows(out, vectors, encode)


def _write_projector(vector_set: VectorSet, out: IO[bytes], metadata_out: IO[bytes]) -> None:
    (table, _), vectors = _described(vector_set), vector_set.vectors
    _write_rows(out, vectors, lambda rows: _joined(_numbers(vectors[rows], "\t"), "\n"))
    lines = [table.column_names] if table.num_columns > 1 else []  # Projector takes no header for one column
    lines += zip(*(column.to_pylist() for column in table.columns), strict=True)
    blanks = str.maketrans("\t\n\r", "   ")
    for line in lines:
        metadata_out.write("\t".join(_cell(value).translate(blanks) for value in line).encode() + b"\n")


WRITERS: dict[str, Callable[..., None]] = {
    "word2vec": _write_word2vec,
    "word2vec-binary": _write_binary,
    "glove": partial(_write_word2vec, header=False),
    "npy": _write_npy,
    "npz": _write_npz,
    "parquet": _write_parquet,
    "csv": _write_csv,
    "jsonl": _write_jsonl,
    "projector": _write_projector,
}
