"""A small PCA worked step by step."""
