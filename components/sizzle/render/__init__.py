"""Cutting stretches of a source into MP4s and stills."""
