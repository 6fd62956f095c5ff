"""Lossy compression of tables and pictures."""
