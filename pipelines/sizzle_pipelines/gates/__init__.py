"""The quality gates, on Great Expectations."""
