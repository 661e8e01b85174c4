"""Documents, and their tags."""
