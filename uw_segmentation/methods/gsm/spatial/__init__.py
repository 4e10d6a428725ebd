"""Spatial models, which make per-pixel evidence coherent."""
