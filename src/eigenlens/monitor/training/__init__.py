"""Learning a monitor from normal rows."""
