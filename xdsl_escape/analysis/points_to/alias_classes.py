"""Numbers the alias classes of cells, so that an access to several is still one fact."""

from collections.abc import Hashable

from xdsl.dialects.builtin import SymbolRefAttr

from xdsl_escape.analysis.points_to.sets import AliasClassSet
from xdsl_escape.semantics import is_reference
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.support.graphs import union

# Whatever is not a field shares a few bits, so that one mask has them all from the start.
_ELEMENT_BITS = 15

NO_CELL = AliasClassSet(0)
PUBLISHING = AliasClassSet(1)
"""A bit of every store but those of a non-capturing use by unknown code. No load has it."""
ANY_CELL = ~PUBLISHING
ELEMENTS = AliasClassSet((1 << _ELEMENT_BITS) - 1 << 1)
"""The cells of arrays, buffers and the objects of other dialects."""


class AliasClasses:
    def __init__(self) -> None:
        self._bits: dict[Hashable, AliasClassSet] = {}
        self._links: dict[Shape, AliasClassSet] = {}
        self._fields = self._elements = 0

    def of(self, alias_class: Hashable) -> AliasClassSet:
        """Returns the bit of a field, a global or a kind of element."""
        if (bit := self._bits.get(alias_class)) is None:
            if isinstance(alias_class, SymbolRefAttr):
                position = _ELEMENT_BITS + self._fields
                self._fields += 1
            else:
                position = self._elements % _ELEMENT_BITS
                self._elements += 1
            bit = self._bits[alias_class] = AliasClassSet(2 << position)
        return bit

    def links_of(self, shape: Shape | None) -> AliasClassSet:
        """Returns the alias classes in which such objects hold references. None is any array."""
        if shape is None or shape.indexed:
            return ELEMENTS
        if shape not in self._links:
            links = (place for place in shape.positions if is_reference(place.type))
            self._links[shape] = union(self.of(shape.alias_class(place)) for place in links)
        return self._links[shape]
