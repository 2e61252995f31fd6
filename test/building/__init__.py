"""`xdsl-escape build`."""
