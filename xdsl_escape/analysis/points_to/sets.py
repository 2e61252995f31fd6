"""Sets of objects and of families. They are bit masks, which a type checker tells from numbers."""

from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:

    class _BitSet(int):
        def __or__(self, other: Self, /) -> Self: ...  # pyright: ignore[reportIncompatibleMethodOverride]
        def __and__(self, other: Self, /) -> Self: ...  # pyright: ignore[reportIncompatibleMethodOverride]
        def __invert__(self) -> Self: ...

    class ObjectSet(_BitSet):
        """Some nodes of one function's flows."""

    class AliasClassSet(_BitSet):
        """Some families of cells, as one `AliasClasses` numbers them."""

else:
    # A real subclass would make each `|` a call into Python.
    ObjectSet = AliasClassSet = int

NO_OBJECTS, ALL_OBJECTS = ObjectSet(0), ObjectSet(-1)
