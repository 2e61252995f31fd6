"""Finds class files, and turns their bytes into classes and code."""
