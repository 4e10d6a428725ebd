"""Trains the model of the `network` method: distilled from a large teacher, or tuned on a user's pictures."""
