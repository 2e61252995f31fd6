"""The conditions that must hold for an op not to fail, in the order that the engines test them.

These are the errors that native code reports. A pass that removes an op, or turns it into one that
requires less, proves each or leaves a check for it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from xdsl.dialects import arith
from xdsl.dialects.builtin import FunctionType
from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj import failures
from xdsl_escape.semantics.obj import Array, Instance
from xdsl_escape.semantics.registry import known_integer, known_integers
from xdsl_escape.semantics.shape import Shape


class ErrorMessage(NamedTuple):
    """The message of an error, and the numbers that it shows."""

    cause: str
    numbers: Sequence[SSAValue | int] = ()


class Requirement:
    """A condition that must hold for an op not to fail."""


@dataclass(frozen=True)
class NotNegative(Requirement):
    length: SSAValue


@dataclass(frozen=True)
class Divides(Requirement):
    """The divisor is not zero, and the quotient fits. The division is its own cheapest check."""

    divisor: SSAValue


@dataclass(frozen=True)
class OfObject(Requirement):
    """A requirement of an object. All but `Present` assume that the reference is not null."""

    reference: SSAValue

    def failure(self, shape: Shape) -> ErrorMessage | None:
        """Returns the error that an object of this shape may give, or None if there is none."""
        return None


@dataclass(frozen=True)
class Present(OfObject):
    """The reference is not null."""


@dataclass(frozen=True)
class InRange(OfObject):
    index: SSAValue

    def failure(self, shape: Shape) -> ErrorMessage | None:
        index = known_integer(self.index)
        if not isinstance(shape, Array) or (index is not None and 0 <= index < shape.length):
            return None
        return ErrorMessage(failures.OUT_OF_RANGE, (self.index, shape.length))


@dataclass(frozen=True)
class Spans(OfObject):
    start: SSAValue
    count: SSAValue

    def failure(self, shape: Shape) -> ErrorMessage | None:
        known = known_integers((self.start, self.count))
        if not isinstance(shape, Array) or (known and 0 <= known[0] <= shape.length - known[1]):
            return None
        return ErrorMessage(failures.SPAN_OUT_OF_RANGE, (self.count, self.start))


@dataclass(frozen=True)
class Answers(OfObject):
    """The object's class has this method."""

    method: str
    signature: FunctionType

    @property
    def cause(self) -> str:
        return failures.no_method(self.method, self.signature)

    def failure(self, shape: Shape) -> ErrorMessage | None:
        return (
            ErrorMessage(self.cause) if shape.method(self.method, self.signature) is None else None
        )


@dataclass(frozen=True)
class IsA(OfObject):
    """The object is of one of these classes. This replaces `Answers` when its invoke goes."""

    classes: tuple[obj.ClassOp, ...]
    cause: str

    def admits(self, class_op: obj.ClassOp) -> bool:
        return any(above in self.classes for above in class_op.lineage())

    def failure(self, shape: Shape) -> ErrorMessage | None:
        is_one = isinstance(shape, Instance) and self.admits(shape.class_op)
        return None if is_one else ErrorMessage(self.cause)


@dataclass(frozen=True)
class Held(OfObject):
    """This thread holds the object's lock."""

    def failure(self, shape: Shape) -> ErrorMessage | None:
        return ErrorMessage(failures.NOT_HELD)


def _of_element(op: obj.LoadElementOp | obj.StoreElementOp) -> Sequence[Requirement]:
    array, index = op.operands[-2:]
    return Present(array), InRange(array, index)


def _of_copy(op: obj.CopyElementsOp) -> Sequence[Requirement]:
    return (
        Present(op.source),
        Present(op.target),
        NotNegative(op.count),
        Spans(op.source, op.source_start, op.count),
        Spans(op.target, op.target_start, op.count),
    )


def _of_check(op: obj.CheckOp) -> Sequence[Requirement]:
    if op.cause is None:
        return [Present(op.object)]
    return Present(op.object), IsA(op.object, tuple(op.class_ops()), op.cause.data)


_DIVISIONS = (
    *(arith.DivSIOp, arith.DivUIOp, arith.RemSIOp, arith.RemUIOp),
    *(arith.FloorDivSIOp, arith.CeilDivSIOp, arith.CeilDivUIOp),
)

_REQUIREMENTS: dict[type[Operation], Callable[[Any], Sequence[Requirement]]] = {
    **dict.fromkeys(
        (obj.LoadOp, obj.LengthOp, obj.CopyOp, obj.LockOp), lambda op: [Present(op.operands[0])]
    ),
    **dict.fromkeys(_DIVISIONS, lambda op: [Divides(op.operands[1])]),
    obj.StoreOp: lambda op: [Present(op.operands[1])],
    obj.LoadElementOp: _of_element,
    obj.StoreElementOp: _of_element,
    obj.CopyElementsOp: _of_copy,
    obj.AllocArrayOp: lambda op: [NotNegative(op.length)],
    obj.UnlockOp: lambda op: [Present(op.object), Held(op.object)],
    obj.CheckOp: _of_check,
    obj.InvokeOp: lambda op: [
        Present(op.operands[0]),
        Answers(op.operands[0], op.method.data, op.signature),
    ],
}


def can_fail(op: Operation) -> bool:
    """Returns whether ops of this class have requirements, much faster than asking for them."""
    return type(op) in _REQUIREMENTS


def requirements_of(op: Operation) -> Sequence[Requirement]:
    """Returns what the op needs. Where passes may assume no errors, only a check needs anything."""
    if can_fail(op) and (isinstance(op, obj.CheckOp) or failures.keeps_errors(op)):
        return _REQUIREMENTS[type(op)](op)
    return ()


# A longer chain of copies hides its allocation.
_MOST_COPIES = 8


def allocation_of(reference: SSAValue) -> Operation | None:
    """Returns the op that gives the reference, or that gives what it is a copy of."""
    for _ in range(_MOST_COPIES):
        if not isinstance(reference, OpResult):
            break
        if not isinstance(reference.op, obj.CopyOp):
            return reference.op
        reference = reference.op.source
    return None


def evident_length(array: SSAValue) -> SSAValue | int | None:
    """Returns the array's length, if that can be had without the array."""
    match allocation_of(array):
        case obj.AllocArrayOp(length=length):
            return length
        case obj.MaterializeArrayOp(values=values):
            return len(values)
        case obj.GetConstantOp() as op if op.constant_op().element_type is not None:
            return op.constant_op().size
        case _:
            return None
