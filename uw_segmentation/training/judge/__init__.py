"""Fits the K-means judge."""
