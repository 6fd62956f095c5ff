"""A model for programs that do not run Python."""
