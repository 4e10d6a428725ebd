"""Fits the judge of `kmeans`: labelled photographs go in, and the weights for a judge file come out."""
