"""Rewrites both ends of a call to a new convention."""
