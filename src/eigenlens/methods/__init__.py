"""PCA and its relatives, one folder a method."""
