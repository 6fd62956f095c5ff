"""Multiple factor analysis."""
