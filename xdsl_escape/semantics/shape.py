"""The cells of an allocated object, and the ops that make and access a real one."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple, Protocol, TypeVar

from xdsl.dialects.builtin import FunctionType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue

_OpT = TypeVar("_OpT", bound=Operation)


class Emitter(Protocol):
    """A builder, into which a shape puts the ops that it makes."""

    def insert(self, op: _OpT) -> _OpT: ...

    def index(self, value: int) -> SSAValue: ...

    def blank(self, type: Attribute, *, zeroed: bool) -> SSAValue:
        """Returns what a cell of this type holds before it is written."""
        ...


class Place(NamedTuple):
    """A cell as an op names it: a field, or a tuple of indices."""

    key: Hashable
    type: Attribute


class Shape(ABC):
    """The layout of an object, as a frozen dataclass. Equal shapes are interchangeable."""

    indexed: ClassVar[bool]
    """True for an array or a buffer, whose size the program chooses."""

    @property
    @abstractmethod
    def zeroed(self) -> bool:
        """True if fresh cells are zero or null, where their type has such a value."""

    @property
    @abstractmethod
    def reference_type(self) -> Attribute: ...

    @property
    def size(self) -> int:
        """The number of cells. Ask this before `places`, which lists them all."""
        return len(self.positions)

    @property
    @abstractmethod
    def bytes(self) -> int: ...

    @abstractmethod
    def places(self) -> Sequence[Place]: ...

    @abstractmethod
    def alias_class(self, place: Place) -> Hashable:
        """Returns the cell's alias class, as an op that accesses the cell gives it."""

    def label(self, place: Place) -> str:
        """Returns a short name for the cell, to name its SSA values by."""
        return f"at{place.key}"

    @abstractmethod
    def build(self, emitter: Emitter, values: Sequence[SSAValue | None]) -> SSAValue:
        """Allocates an object on the heap. A cell whose value is None is left fresh."""

    @abstractmethod
    def load(self, emitter: Emitter, reference: SSAValue, place: Place) -> SSAValue:
        """Reads a real object of this kind, which may be larger than this shape."""

    @abstractmethod
    def store(self, emitter: Emitter, reference: SSAValue, place: Place, value: SSAValue) -> None:
        """Writes a real object of this kind, which may be larger than this shape."""

    def filled(self, emitter: Emitter, values: Sequence[SSAValue | None]) -> list[SSAValue]:
        """Returns the values, with what a fresh cell holds in place of each None."""
        return [
            emitter.blank(place.type, zeroed=self.zeroed) if value is None else value
            for place, value in zip(self.positions, values, strict=True)
        ]

    def lock(self, emitter: Emitter, reference: SSAValue) -> None:
        """Locks a real object. Only shapes that some `Locks` op accepts need this."""
        raise NotImplementedError

    def test(self, emitter: Emitter, reference: SSAValue) -> SSAValue:
        """Emits a test for exactly this shape. Only a shape that is not indexed needs this."""
        raise NotImplementedError

    def can_view_as(self, type: Attribute) -> bool:
        """Returns whether a reference of this type would see the same cells under the same keys."""
        return type == self.reference_type

    def view(self, emitter: Emitter, reference: SSAValue, type: Attribute) -> SSAValue:
        """Converts a built reference to a type that `can_view_as` accepts."""
        return reference

    def method(self, name: str, signature: FunctionType) -> FuncOp | None:
        return None

    @cached_property
    def positions(self) -> dict[Place, int]:
        return {place: position for position, place in enumerate(self.places())}
