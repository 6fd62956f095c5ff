"""The scikit-learn faces of the numerics."""
