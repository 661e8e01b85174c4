"""Running an analysis on a loaded space, storing its result with the version, and reading it back."""
