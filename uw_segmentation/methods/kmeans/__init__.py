"""The `kmeans` method: one picture goes in, and a mask of all that is not open water comes out. See method.py."""
