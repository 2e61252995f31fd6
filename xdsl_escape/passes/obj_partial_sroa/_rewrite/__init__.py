"""Turns a plan into ops: `draft` makes them, and `commit` puts them in the function."""
