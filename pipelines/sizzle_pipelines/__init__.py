"""Where and when Sizzle runs: Ray, MLflow, Great Expectations, Dagster and the command line."""
