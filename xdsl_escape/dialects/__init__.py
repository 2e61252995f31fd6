"""The dialects that this package adds to xDSL."""
