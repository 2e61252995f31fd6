"""Differential testing on seeded random programs. See CONTRIBUTING.md."""
