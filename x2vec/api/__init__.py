"""Store and Space: thin, and the only callers of storage."""
