"""Scoring how unusual each vector is."""
