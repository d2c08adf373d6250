"""Reading files that were joined end to end, and streams that are replaced midway, as one video."""
