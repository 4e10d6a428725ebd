"""Fits the networks. No node imports this."""
