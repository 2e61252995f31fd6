"""What every layer may use: errors, the layout of objects, graph algorithms and bit sets."""
