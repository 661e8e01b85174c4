"""Predicting a column from the vectors."""
