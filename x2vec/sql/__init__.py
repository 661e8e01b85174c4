"""The hardened DuckDB connection, and the filter language."""
