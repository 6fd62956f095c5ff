"""The report of a PCA."""
