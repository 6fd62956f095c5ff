"""Cleaning and window features of time-ordered rows."""
