"""What a monitor has learned."""
