"""The deployment checklist."""
