"""Side-by-side timings. docs/performance.md gives the method."""
