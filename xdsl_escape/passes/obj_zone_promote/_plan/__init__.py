"""Decides which objects go in which zone."""
