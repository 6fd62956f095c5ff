"""Review a raw history before a monitor is trained on it."""
