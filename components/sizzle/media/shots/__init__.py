"""Finding cuts, dissolves and fades in the frames that extraction decodes."""
