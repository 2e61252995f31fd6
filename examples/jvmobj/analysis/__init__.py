"""Learns what the whole program does, before any op is emitted."""
