"""Rank rows by a composite of their scores."""
