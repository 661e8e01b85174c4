"""The nodes of a graph."""
