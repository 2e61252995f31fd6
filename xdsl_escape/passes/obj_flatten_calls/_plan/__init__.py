"""Decides which arguments and results travel as fields, and which classes are passed."""
