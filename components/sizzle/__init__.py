"""What Sizzle computes: plain functions and torch modules that know nothing of Ray."""
