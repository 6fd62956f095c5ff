"""The numerics of PCA: plain functions from arrays to frozen results, on NumPy and SciPy alone."""
