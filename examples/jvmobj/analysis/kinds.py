"""Sets of possible values, as bits: zero or null, any other number, and each kind of object.

A kind is a class, or the arrays that one step makes.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple, TypeAlias

from .. import descriptors
from ..loading.classes import Classes
from ..model import Class

Values: TypeAlias = int

ZERO: Values = 1
"""The number zero, or null."""
NONZERO: Values = 2
WIDE: Values = 4
"""Marks a `long` or a `double`, which fills two words of the stack."""
OBJECTS: Values = ~(ZERO | NONZERO | WIDE)


class Arrays(NamedTuple):
    descriptor: str
    maker: Hashable


Kind: TypeAlias = Class | Arrays


def any_number(descriptor: str) -> Values:
    return default(descriptor) | NONZERO


def default(descriptor: str) -> Values:
    return ZERO | (WIDE if descriptors.is_wide(descriptor) else 0)


class Kinds:
    """Gives each kind a bit when it is first seen."""

    def __init__(self, classes: Classes):
        self._classes = classes
        self._kinds: list[Kind] = []
        self._bits: dict[Kind, Values] = {}
        self._subtypes: dict[str, tuple[int, Values]] = {}

    def bit(self, kind: Kind) -> Values:
        if kind not in self._bits:
            self._bits[kind] = WIDE << 1 + len(self._kinds)
            self._kinds.append(kind)
        return self._bits[kind]

    def each(self, values: Values) -> Iterator[Kind]:
        rest = values >> WIDE.bit_length()
        while rest:
            yield self._kinds[(rest & -rest).bit_length() - 1]
            rest &= rest - 1

    def arrays(self, values: Values) -> list[Arrays]:
        return [each for each in self.each(values) if isinstance(each, Arrays)]

    def subtypes(self, descriptor: str) -> Values:
        """Returns the kinds so far that pass a cast to the type."""
        seen, found = self._subtypes.get(descriptor, (0, 0))
        if seen < len(self._kinds):
            for kind in self._kinds[seen:]:
                if self._classes.is_assignable(kind.descriptor, descriptor):
                    found |= self._bits[kind]
            self._subtypes[descriptor] = len(self._kinds), found
        return found

    def narrow(self, values: Values, descriptor: str) -> Values:
        """Returns those of the values that a variable of the type can hold."""
        if descriptor == descriptors.OBJECT or not descriptors.is_reference(descriptor):
            return values
        return values & (ZERO | self.subtypes(descriptor))

    def partition(self, values: Values, descriptor: str, exact: bool) -> tuple[Values, Values]:
        """Returns the values that may pass an `instanceof`, and those that may fail it."""
        if exact:
            passing = self._bits.get(self._classes.of(descriptor), 0)
            return values & passing, values & ~passing
        certain = passing = self.subtypes(descriptor)
        if descriptors.is_array(descriptor) and descriptor != f"[{descriptors.OBJECT}":
            for kind in self.arrays(values):
                if kind.descriptor == descriptors.SOME_REFERENCES:
                    certain &= ~self._bits[kind]
        return values & passing, values & ~certain
