"""The pages, which need no network: a run's report.html, and a batch's index.html.

`counts` sums a run up for both. `cards` and `players` prepare what only a report shows.
`rendering` fills the templates.
"""
