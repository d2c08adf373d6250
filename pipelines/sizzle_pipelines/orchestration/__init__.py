"""Sizzle on a schedule, with Dagster. It needs the extra `dagster`."""
