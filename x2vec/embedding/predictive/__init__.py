"""Vectors that learn to predict their contexts, by negative sampling: word2vec and its relatives."""
