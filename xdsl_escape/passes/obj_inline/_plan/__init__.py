"""Decides which calls are inlined, and in which order."""
