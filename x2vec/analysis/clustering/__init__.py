"""Grouping vectors: the methods, choosing k, and measuring the result."""
