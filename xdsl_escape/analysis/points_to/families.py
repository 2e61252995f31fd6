"""Numbers the families of cells, so that an access to several of them is still one fact."""

from collections.abc import Hashable

from xdsl.dialects.builtin import SymbolRefAttr

from xdsl_escape.analysis.graphs import union
from xdsl_escape.analysis.points_to.sets import FamilySet
from xdsl_escape.semantics import is_reference
from xdsl_escape.semantics.shape import Shape

# Whatever is not a field shares a few bits, so that one mask has them all from the start.
_ELEMENT_BITS = 15

NO_FAMILY = FamilySet(0)
PUBLISHING = FamilySet(1)
"""Every store has this too, except by code that promised to capture nothing. No load has it."""
ANY_FAMILY = ~PUBLISHING
ELEMENTS = FamilySet((1 << _ELEMENT_BITS) - 1 << 1)
"""The cells of arrays, buffers and the objects of other dialects."""


class Families:
    def __init__(self) -> None:
        self._bits: dict[Hashable, FamilySet] = {}
        self._links: dict[Shape, FamilySet] = {}
        self._fields = self._elements = 0

    def of(self, family: Hashable) -> FamilySet:
        """For a field, a global or a kind of element."""
        if (bit := self._bits.get(family)) is None:
            if isinstance(family, SymbolRefAttr):
                position = _ELEMENT_BITS + self._fields
                self._fields += 1
            else:
                position = self._elements % _ELEMENT_BITS
                self._elements += 1
            bit = self._bits[family] = FamilySet(2 << position)
        return bit

    def links_of(self, shape: Shape | None) -> FamilySet:
        """Where its objects can hold references. With no shape, they have a run-time length."""
        if shape is None or shape.indexed:
            return ELEMENTS
        if shape not in self._links:
            links = (place for place in shape.positions if is_reference(place.type))
            self._links[shape] = union(self.of(shape.family(place)) for place in links)
        return self._links[shape]
