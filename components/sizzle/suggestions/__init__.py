"""Choosing the moments whose judgement would teach a model most."""
