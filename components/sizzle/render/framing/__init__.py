"""Choosing the part of each shot that a clip of another shape shows."""
