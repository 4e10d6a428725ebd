"""Offline runs: recordings go in, and run folders and a summary come out.

`batch` decides what is left to do and hands it to `jobs`. Each job is a `run`, which feeds the writers in `exports`.
Whatever reaches a user's folder passes through `result_folder`, which replaces only files that it knows as its own.
"""
