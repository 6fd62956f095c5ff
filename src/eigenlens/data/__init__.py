"""Files, data frames and clusters as named numeric blocks, and the writers of results."""
