"""The report of a run of version 1."""
