"""Decoding pictures on the video engines of an NVIDIA GPU, which work beside the cores."""
