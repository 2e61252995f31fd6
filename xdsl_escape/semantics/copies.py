"""A copy that is known to be complete, whatever the size."""

from dataclasses import dataclass

from xdsl_escape.semantics.vocabulary import CopiesCells


@dataclass(frozen=True)
class CopiesAll(CopiesCells):
    """Both ends have one size and layout, and each cell goes to the same indices."""
