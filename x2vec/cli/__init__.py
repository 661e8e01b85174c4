"""Commands and output formats; no mathematics."""
