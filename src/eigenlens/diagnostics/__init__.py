"""What a fitted model means, and whether to trust it."""
