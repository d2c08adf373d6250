"""Probing, decoding and rendering media, and reading subtitles."""
