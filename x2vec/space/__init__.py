"""An open version: look-ups, filters, queries, edits, upkeep and publishing."""
