"""The explorer: one page, served or written to a file."""
