"""Which method suits a table."""
