"""The flow graph of one function, and what follows from it alone."""
