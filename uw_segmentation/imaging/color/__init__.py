"""Colour cast detection and correction."""
