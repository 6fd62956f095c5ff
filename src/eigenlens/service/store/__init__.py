"""The service's state in SQLite."""
