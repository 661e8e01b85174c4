"""Vectors from the SVD of counts."""
