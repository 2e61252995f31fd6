"""Finds the objects that really escape in a run: those that a global reaches at some moment."""

from collections.abc import Callable, Iterable

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_escape.dialects import obj
from xdsl_escape.interpreter.behaviour import Registers, Step
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.translation import Translator
from xdsl_escape.interpreter.values import Buffer, Object, Placement, Value, identity_of

Reached = dict[Object | Buffer, Value]
"""Each identity, with a reference to it."""


def is_reference(type: Attribute) -> bool:
    return isinstance(type, obj.RefType | MemRefType | UnrankedMemRefType)


class Publications:
    def __init__(self):
        self.published: Reached = {}

    def count(self) -> int:
        """A global's own buffer is not an allocation."""
        return sum(
            isinstance(it, Object) or it.placement is Placement.HEAP for it in self.published
        )

    def reach(self, values: Iterable[Value]) -> Reached:
        """It stops at what is published, since all that lies behind is published too."""
        found: Reached = {}
        pending = list(values)
        while pending:
            identity = identity_of(value := pending.pop())
            if identity is not None and identity not in found and identity not in self.published:
                found[identity] = value
                pending += value.cells
        return found

    def publish(self, values: Iterable[Value]) -> None:
        self.published |= self.reach(values)


class Publishing(Translator):
    """Keeps `Publications` up to date."""

    def __init__(self, function: func.FuncOp, machine: Machine, publications: Publications):
        super().__init__(function, machine)
        self._publications = publications

    def step(self, op: Operation) -> Step | None:
        step, publications = super().step(op), self._publications
        if step is None or (flow := _flow_of(op)) is None:
            return step
        source, target, contents = flow
        read = self.register_of(source)
        written = None if target is None else self.register_of(target)

        def watched(registers: Registers) -> None:
            step(registers)
            if written is None or identity_of(registers[written]) in publications.published:
                publications.publish(contents(registers[read]))

        return watched


def _flow_of(
    op: Operation,
) -> tuple[SSAValue, SSAValue | None, Callable[[Value], Iterable[Value]]] | None:
    """What to look at after the op, if this target is published. None stands for a global."""
    match op:
        case memref.GetGlobalOp():
            return op.memref, None, _itself
        case obj.StoreGlobalOp() if is_reference(op.value.type):
            return op.value, None, _itself
        case obj.StoreOp() | obj.StoreElementOp() | memref.StoreOp() if is_reference(op.value.type):
            return op.value, op.operands[1], _itself
        case obj.CopyElementsOp() if is_reference(op.element_type):
            return op.target, op.target, _cells
        case memref.CopyOp():
            return op.destination, op.destination, _cells
        case _:
            return None


def _itself(value: Value) -> Iterable[Value]:
    return (value,)


def _cells(value: Value) -> Iterable[Value]:
    return value.cells
