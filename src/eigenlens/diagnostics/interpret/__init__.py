"""What the components mean."""
