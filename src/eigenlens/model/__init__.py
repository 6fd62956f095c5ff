"""The fitted chain with its column names, and its file format."""
