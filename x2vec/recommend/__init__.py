"""Fitting, scoring, baselines and evaluation of recommendations."""
