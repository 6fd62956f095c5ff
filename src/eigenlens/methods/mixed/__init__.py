"""Factor analysis of mixed data (FAMD)."""
