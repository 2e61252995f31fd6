"""Holds passes and the escape analysis to what a program does when it runs.

This package is private. `xdsl-escape check` and the random programs use it.
"""
