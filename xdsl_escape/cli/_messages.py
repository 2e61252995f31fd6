"""The command words its errors with the same code as the Python API."""

from xdsl_escape.api._messages import describe, one_line

__all__ = ["describe", "one_line"]
