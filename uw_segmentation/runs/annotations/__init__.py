"""Exports a run's animals as annotations. `samples` chooses the frames, and each format has a module."""
