"""A lake's models in MLflow."""
