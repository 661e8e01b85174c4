"""Vectors for whole texts, as weighted sums of word vectors."""
