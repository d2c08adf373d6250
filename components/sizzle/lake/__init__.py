"""The lake: schemas, storage and publishing."""
