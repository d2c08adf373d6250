"""Variety across videos: copies and re-encodes count once, and no video fills a top N."""
