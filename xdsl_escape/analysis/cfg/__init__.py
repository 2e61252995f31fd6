"""Builds the flow graph of one function, and finds what follows from it alone."""
