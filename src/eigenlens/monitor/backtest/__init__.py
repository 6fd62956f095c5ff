"""Compare a monitor's alerts with the faults that are known."""
