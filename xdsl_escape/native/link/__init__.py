"""Makes an executable, a library or an object file that needs no Python."""
