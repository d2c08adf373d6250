"""The settings of every part, and where their values come from."""
