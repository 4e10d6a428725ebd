"""Truth, scores and sweeps."""
