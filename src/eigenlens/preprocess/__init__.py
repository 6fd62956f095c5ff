"""Steps that come before a method."""
