"""Readings of tag, time, value and quality, as rows on a time step: for files and live feeds."""
