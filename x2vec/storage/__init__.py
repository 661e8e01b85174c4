"""All persistence: DuckDB files, versions and publishing."""
