"""Replaces accesses by variables, and builds objects where the plan needs them real.

`draft` makes the ops without touching the function, and `commit` puts them in it.
"""
