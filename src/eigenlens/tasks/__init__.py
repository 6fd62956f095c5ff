"""Jobs done with the scores."""
