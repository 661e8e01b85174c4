"""Documents: a line, a row or a file each."""
