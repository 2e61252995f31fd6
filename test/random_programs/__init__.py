"""Differential testing on seeded random programs. See docs/testing.md."""
