"""Searching for training settings with Ray Tune."""
