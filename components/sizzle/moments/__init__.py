"""Where a stretch of a video should start and end, for highlights, topics and search alike."""
