"""Trains the network that weighs the evidence of `gsm`, on simulated clips."""
