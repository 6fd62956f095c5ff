"""Principal component pursuit."""
