"""Clustering, maps and plots."""
