"""Highlights as files for players, editors and spreadsheets."""
