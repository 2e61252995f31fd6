"""Objects of a user's dialect, whose cells follow from the type of their reference."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, cast

from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_escape._layout import size_of
from xdsl_escape.semantics.shape import Emitter, Place, Shape


class Objects(ABC):
    """How to make and touch the objects that one type refers to. Cells are numbered from 0.

    The methods run while a pass rewrites. They return new ops, and must not insert them.
    """

    zeroed: ClassVar[bool] = False
    """Whether an allocation that is given no contents starts as zeros, and not undefined."""

    @abstractmethod
    def cells(self, type: Any) -> Sequence[Attribute]:
        """The type of each cell of an object, given the type of a reference to it."""

    @abstractmethod
    def allocate(self, type: Any, contents: Sequence[SSAValue]) -> Sequence[Operation]:
        """Ops that make one on the heap and fill it. The first gives the reference."""

    @abstractmethod
    def load(self, reference: SSAValue, cell: int) -> Operation: ...

    @abstractmethod
    def store(self, reference: SSAValue, cell: int, value: SSAValue) -> Operation: ...

    def on_stack(self, allocation: Any) -> Operation | None:
        """The same allocation in the frame, or None if the dialect has no such op.

        Its object lives until the function returns or the op runs again, so a loop needs one slot.
        """
        return None


@dataclass(frozen=True)
class Custom(Shape):
    objects: Objects
    type: Attribute

    indexed = False

    @property
    def zeroed(self) -> bool:
        return self.objects.zeroed

    @property
    def reference_type(self) -> Attribute:
        return self.type

    @property
    def size(self) -> int:
        return len(self.positions)

    @property
    def bytes(self) -> int:
        return sum(size_of(place.type) for place in self.positions)

    def places(self) -> Sequence[Place]:
        return [Place(cell, type) for cell, type in enumerate(self.objects.cells(self.type))]

    def family(self, place: Place) -> Hashable:
        return self.objects

    def label(self, place: Place) -> str:
        return f"at{place.key}"

    def build(self, emitter: Emitter, values: Sequence[SSAValue | None]) -> SSAValue:
        ops = self.objects.allocate(self.type, self.filled(emitter, values))
        for op in ops:
            emitter.insert(op)
        return ops[0].results[0]

    def load(self, emitter: Emitter, reference: SSAValue, place: Place) -> SSAValue:
        return emitter.insert(self.objects.load(reference, cast(int, place.key))).results[0]

    def store(self, emitter: Emitter, reference: SSAValue, place: Place, value: SSAValue) -> None:
        emitter.insert(self.objects.store(reference, cast(int, place.key), value))
