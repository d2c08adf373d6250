"""Telling which videos of a lake are copies or re-encodes of one another, from their stored features."""
