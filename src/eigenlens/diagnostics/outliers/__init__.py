"""Unusual rows, and their effect on the axes."""
