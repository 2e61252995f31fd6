"""Finds the objects that really escape in a run: those that a global or constant ever reaches.

All that a published object reaches is published too, so only a store into one adds to them:

    obj.store_global %a, @g                 publishes %a
    obj.store %b, %a[@Box::@item]           publishes %b
"""

from collections.abc import Iterable

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_escape.dialects import obj
from xdsl_escape.interpreter.behaviour import Registers, Step
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.translation import Translator
from xdsl_escape.interpreter.values import Object, Storage, StorageKind, Value, identity_of

Reached = dict[Object | Storage, Value]
"""A set of objects and buffers, with a reference to each."""


def is_reference(type: Attribute) -> bool:
    return isinstance(type, obj.RefType | MemRefType | UnrankedMemRefType)


class Publications:
    def __init__(self):
        self.published: Reached = {}

    def count(self) -> int:
        """Returns how many allocations are published. Static data is not allocated."""
        return sum(
            it.life.placement != "static" if isinstance(it, Object) else it.kind is StorageKind.HEAP
            for it in self.published
        )

    def reach(self, values: Iterable[Value]) -> Reached:
        """Returns what the values reach, short of what is published already."""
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
    """A translator whose code keeps `Publications` up to date."""

    def __init__(self, function: func.FuncOp, machine: Machine, publications: Publications):
        super().__init__(function, machine)
        self._publications = publications

    def step(self, op: Operation) -> Step | None:
        step, publications = super().step(op), self._publications
        if step is None or (flow := _flow_of(op)) is None:
            return step
        source, target = flow
        read = self.register_of(source)
        written = None if target is None else self.register_of(target)
        is_copy = isinstance(op, obj.CopyElementsOp | memref.CopyOp)

        def watched(registers: Registers) -> None:
            step(registers)
            if written is None or identity_of(registers[written]) in publications.published:
                publications.publish(registers[read].cells if is_copy else [registers[read]])

        return watched


def _flow_of(op: Operation) -> tuple[SSAValue, SSAValue | None] | None:
    """Returns what the op publishes if a target is published, and that target. None is a global."""
    match op:
        case memref.GetGlobalOp():
            return op.memref, None
        case obj.GetConstantOp():
            return op.result, None
        case obj.StoreGlobalOp() if is_reference(op.value.type):
            return op.value, None
        case obj.StoreOp() | obj.StoreElementOp() | memref.StoreOp() if is_reference(op.value.type):
            return op.value, op.operands[1]
        case obj.CopyElementsOp() if is_reference(op.element_type):
            return op.target, op.target
        case memref.CopyOp():
            return op.destination, op.destination
        case _:
            return None
