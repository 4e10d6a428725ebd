"""A run's per-frame outputs."""
