"""Errors, the metric, progress, settings and result types."""
