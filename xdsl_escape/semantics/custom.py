"""Objects of a user's dialect, whose cells follow from the type of their reference."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, cast

from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_escape.semantics.shape import Emitter, Place, Shape
from xdsl_escape.support.layout import size_of

_Ops = Operation | Sequence[Operation]


class Objects(ABC):
    """The way to make and access the objects of one reference type. Cells are numbered from 0.

    The methods run while a pass rewrites. They return a new op, or several in order, and must not
    insert them. Where a value is wanted, it is the last of their results that has its type.
    """

    zeroed: ClassVar[bool] = False
    """True if an allocation that is given no contents starts as zeros, and not undefined."""

    @abstractmethod
    def cells(self, type: Any, /) -> Sequence[Attribute]:
        """Returns the type of each cell of an object, given the type of a reference to it."""

    @abstractmethod
    def allocate(self, type: Any, contents: Sequence[SSAValue], /) -> _Ops:
        """Returns the ops that make an object on the heap and fill it."""

    @abstractmethod
    def load(self, reference: SSAValue, cell: int, /) -> _Ops: ...

    @abstractmethod
    def store(self, reference: SSAValue, cell: int, value: SSAValue, /) -> _Ops: ...

    def on_stack(self, allocation: Any, /) -> Operation | None:
        """Returns one new op for the same allocation in the frame, or None if there is no such op.

        Its object lives until the function returns or the op runs again, so a loop needs one slot.
        """
        return None


@dataclass(frozen=True)
class Custom(Shape):
    """The shape of the objects that a user's `Objects` describes."""

    objects: Objects = field(compare=False)  # The type decides it, and it may have no hash.
    type: Attribute

    indexed = False

    @property
    def zeroed(self) -> bool:
        return self.objects.zeroed

    @property
    def reference_type(self) -> Attribute:
        return self.type

    @property
    def bytes(self) -> int:
        return sum(size_of(place.type) for place in self.positions)

    def places(self) -> Sequence[Place]:
        return [Place(cell, type) for cell, type in enumerate(self.objects.cells(self.type))]

    def alias_class(self, place: Place) -> Hashable:
        return type(self.type)

    def build(self, emitter: Emitter, values: Sequence[SSAValue | None]) -> SSAValue:
        ops = self.objects.allocate(self.type, self.filled(emitter, values))
        return _last_of(self.type, _insert(emitter, ops), "allocate")

    def load(self, emitter: Emitter, reference: SSAValue, place: Place) -> SSAValue:
        ops = self.objects.load(reference, cast(int, place.key))
        return _last_of(place.type, _insert(emitter, ops), "load")

    def store(self, emitter: Emitter, reference: SSAValue, place: Place, value: SSAValue) -> None:
        _insert(emitter, self.objects.store(reference, cast(int, place.key), value))


def _insert(emitter: Emitter, ops: _Ops) -> list[Operation]:
    return [emitter.insert(op) for op in ([ops] if isinstance(ops, Operation) else ops)]


def _last_of(type: Attribute, ops: Sequence[Operation], method: str) -> SSAValue:
    values = [result for op in ops for result in op.results if result.type == type]
    if not values:
        raise ValueError(f"the ops from Objects.{method} give no {type}")
    return values[-1]
