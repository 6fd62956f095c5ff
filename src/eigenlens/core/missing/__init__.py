"""Fitting and scoring with missing values."""
