"""Probing and decoding media."""
