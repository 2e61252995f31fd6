"""Loads a plug-in class into a running loop. docs/manual/loading.md walks through it."""
