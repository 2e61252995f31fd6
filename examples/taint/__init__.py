"""A taint analysis on the public analysis API. docs/manual/escape-analysis.md has that API."""
