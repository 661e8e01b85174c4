"""Two coordinates for each vector: t-SNE, and the methods for tables."""
