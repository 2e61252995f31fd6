"""Decides which arguments and results travel as fields."""
