"""DuckDB connections that download nothing and leave no files behind."""

import tempfile
import uuid
from pathlib import Path

import duckdb


def connect() -> duckdb.DuckDBPyConnection:
    """A private in-memory database. Threads must each use their own `.cursor()` of it."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,  # or a query could name any Python variable
            "temp_directory": str(Path(tempfile.gettempdir(), f"x2vec-{uuid.uuid4().hex}")),
        }
    )
    connection.execute("SET enable_progress_bar = false")
    return connection


def seal(connection: duckdb.DuckDBPyConnection) -> None:
    """Cut a connection off from every file not yet attached, for good. Do this before users' SQL."""
    connection.execute("SET enable_external_access = false; SET lock_configuration = true")


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    """Text as a SQL constant. Bound parameters would do, but make DuckDB import pandas."""
    quoted = "'" + str(text).encode(errors="replace").decode().replace("'", "''") + "'"
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in quoted else quoted
