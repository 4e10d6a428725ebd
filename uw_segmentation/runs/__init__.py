"""Offline runs: recordings in, run folders and a summary out."""
