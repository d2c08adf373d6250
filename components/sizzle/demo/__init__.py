"""The sample that `sizzle demo` runs on."""
