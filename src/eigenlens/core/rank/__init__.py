"""Rules for the number of components."""
