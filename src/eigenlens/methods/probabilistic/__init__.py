"""Probabilistic PCA."""
