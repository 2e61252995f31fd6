"""Partial escape analysis and scalar replacement for xDSL."""
