"""Training a model, judging it and promoting it."""
