"""The command runs pipelines with the same code as the Python API."""

from xdsl_escape.api._pipeline import apply_passes, new_context, parse_passes

__all__ = ["apply_passes", "new_context", "parse_passes"]
