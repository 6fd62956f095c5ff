"""The PCA of a stream's latest rows."""
