"""Fitting, scoring and evaluating a recommender, over arrays."""
