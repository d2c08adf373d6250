"""Importing the public highlight sets, and scoring recipes under their protocols."""
