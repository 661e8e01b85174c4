"""From a table to a matrix of features, and back."""
