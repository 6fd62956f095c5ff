"""How a plant is operated: when it runs, what drives it, its modes and its machines."""
