"""Sets of nodes and of alias classes. They are bit masks, which a type checker tells apart."""

from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:

    class _BitSet(int):
        def __or__(self, other: Self, /) -> Self: ...  # pyright: ignore[reportIncompatibleMethodOverride]
        def __and__(self, other: Self, /) -> Self: ...  # pyright: ignore[reportIncompatibleMethodOverride]
        def __invert__(self) -> Self: ...

    class ObjectSet(_BitSet):
        """A set of the nodes of one points-to graph."""

    class AliasClassSet(_BitSet):
        """A set of alias classes, as one `AliasClasses` numbers them."""

else:
    # A real subclass would make each `|` a call into Python.
    ObjectSet = AliasClassSet = int

NO_OBJECTS, ALL_OBJECTS = ObjectSet(0), ObjectSet(-1)
