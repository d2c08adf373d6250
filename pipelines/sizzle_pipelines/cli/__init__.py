"""The `sizzle` command. Modules here import heavy libraries inside their handlers, so that help is quick."""
