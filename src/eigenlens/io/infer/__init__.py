"""Inferring a file's header, cells, column roles and times."""
