"""Robust PCA (ROBPCA)."""
