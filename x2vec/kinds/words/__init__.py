"""Words, from text."""
