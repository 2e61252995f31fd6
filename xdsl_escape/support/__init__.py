"""Utilities that every layer may use: errors, object layout, graph algorithms and bit sets."""
