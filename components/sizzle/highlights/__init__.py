"""Clip scores and highlights: the network, the label-free cues, selection and metrics."""
