"""How a lake is doing: what `sizzle status` shows, and what its check finds wrong."""
