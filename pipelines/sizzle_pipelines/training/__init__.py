"""Training, tuning and the model registry."""
