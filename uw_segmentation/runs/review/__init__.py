"""Reviewing a run: a person's verdicts on its animals, and the server through which they are given.

`journal` is the file, `verdicts` what it means for a run, and `matching` how a verdict finds its animal in a later one.
"""
