"""Vectors for the rows of a feature matrix: PCA, manifold learning and the autoencoder."""
