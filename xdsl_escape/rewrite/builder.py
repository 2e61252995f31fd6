"""The one way in which passes make ops.

A builder collects its ops in a list, so that a pass can count them, or drop them, before it edits
the function. `inserting` puts them in place:

    with inserting_before(op) as builder:
        with builder.when(builder.is_present(reference)) as present:
            present.insert(obj.LockOp(reference))
"""

from __future__ import annotations

import re
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import takewhile
from math import prod
from typing import TypeAlias, TypeVar

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, LocationAttr, MemRefType, i1
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.hints import isa

from xdsl_escape.dialects import obj
from xdsl_escape.semantics import known_integer
from xdsl_escape.semantics.constants import blank_op, integer_op

_OpT = TypeVar("_OpT", bound=Operation)

Arm: TypeAlias = "Callable[[Builder], Sequence[SSAValue]]"
"""Emits one side of a branch, and returns what that side yields."""


def name(value: SSAValue, hint: str | None) -> None:
    """Names the value. A field's name is the user's text, and may hold what a hint cannot."""
    if hint is not None:
        hint = re.sub(r"[^A-Za-z0-9_$.]", "_", hint)
        value.name_hint = f"_{hint}" if hint[:1].isdigit() else hint or None


class Constants:
    """Keeps one op for each constant, until `place` puts the used ones ahead of their uses."""

    def __init__(self, first_ops: Iterable[Operation] = ()):
        """The constants among `first_ops`, which must dominate all new code, are used again."""
        self._ops: dict[tuple[Attribute, int | None], Operation] = {}
        for op in takewhile(lambda op: isinstance(op, arith.ConstantOp | obj.NullOp), first_ops):
            (result,) = op.results
            if (value := 0 if isinstance(op, obj.NullOp) else known_integer(result)) is not None:
                self._ops.setdefault((result.type, bool(value) if result.type == i1 else value), op)

    def integer(self, value: int, type: Attribute) -> SSAValue:
        if (type, value) not in self._ops:
            self._ops[type, value] = integer_op(value, type)
        return self._ops[type, value].results[0]

    def blank(self, type: Attribute, *, zeroed: bool) -> SSAValue:
        key = (type, 0 if zeroed else None)
        if key not in self._ops:
            self._ops[key] = blank_op(type, zeroed=zeroed)
        return self._ops[key].results[0]

    def is_fresh_value(self, value: SSAValue, *, zeroed: bool) -> bool:
        op = self._ops.get((value.type, 0 if zeroed else None))
        return op is not None and op.results[0] is value

    def place(self, point: InsertPoint, location: LocationAttr) -> list[Operation]:
        used = [op for op in self._ops.values() if op.parent is None and op.results[0].uses]
        for op in used:
            op.location = location
        Rewriter.insert_op(used, point)
        return used


class Builder:
    """Makes ops at one source location. It is the `Emitter` that shapes are given."""

    def __init__(
        self, constants: Constants, location: LocationAttr, made: list[Operation] | None = None
    ):
        self.ops: list[Operation] = []
        self.made = [] if made is None else made
        """Every op of this builder and of those nested in it."""
        self.is_speculatable = True
        self.location = location
        self.constants = constants

    def nested(self) -> Builder:
        """Returns a builder for a region of one of this builder's ops."""
        return Builder(self.constants, self.location, self.made)

    def insert(self, op: _OpT) -> _OpT:
        self.is_speculatable = False
        return self.insert_pure(op)

    def insert_pure(self, op: _OpT) -> _OpT:
        op.location = self.location
        self.ops.append(op)
        self.made.append(op)
        return op

    def index(self, value: int) -> SSAValue:
        return self.constants.integer(value, IndexType())

    def boolean(self, value: bool) -> SSAValue:
        return self.constants.integer(value, i1)

    def blank(self, type: Attribute, *, zeroed: bool) -> SSAValue:
        return self.constants.blank(type, zeroed=zeroed)

    def compare(self, lhs: SSAValue, predicate: str, rhs: SSAValue) -> SSAValue:
        return self.insert(arith.CmpiOp(lhs, rhs, predicate)).result

    def add(self, lhs: SSAValue, rhs: SSAValue) -> SSAValue:
        return self.insert(arith.AddiOp(lhs, rhs)).result

    def product(self, factors: Sequence[SSAValue]) -> SSAValue:
        return self._folded(arith.MuliOp, factors)

    def negation(self, value: SSAValue) -> SSAValue:
        return self.insert(arith.XOrIOp(value, self.boolean(True))).result

    def both(self, lhs: SSAValue, rhs: SSAValue) -> SSAValue:
        return self.insert(arith.AndIOp(lhs, rhs)).result

    def any_of(self, conditions: Iterable[SSAValue]) -> SSAValue:
        return self._folded(arith.OrIOp, list(conditions) or [self.boolean(False)])

    def is_one_of(self, reference: SSAValue, others: Iterable[SSAValue]) -> SSAValue:
        return self.any_of(self.insert(obj.SameOp(reference, other)).result for other in others)

    def is_present(self, reference: SSAValue) -> SSAValue:
        return self.negation(self.is_one_of(reference, [self.blank(reference.type, zeroed=True)]))

    def as_condition(self, condition: SSAValue, a: SSAValue, b: SSAValue) -> bool:
        """Returns whether choosing between `a` and `b` just gives the condition."""
        return a in (self.boolean(True), condition) and b in (self.boolean(False), condition)

    def select(self, condition: SSAValue, a: SSAValue, b: SSAValue) -> SSAValue:
        if a is b or condition is self.boolean(True):
            return a
        if condition is self.boolean(False):
            return b
        if self.as_condition(condition, a, b):
            return condition
        if self.as_condition(condition, b, a) and condition not in (a, b):
            return self.insert_pure(arith.XOrIOp(condition, self.boolean(True))).result
        return self.insert_pure(arith.SelectOp(condition, a, b)).result

    def yielding(self, values: Iterable[SSAValue]) -> Region:
        """Returns this builder's ops as the region of an `scf` op."""
        self.insert(scf.YieldOp(*values))
        return Region(Block(self.ops))

    def choose(self, condition: SSAValue, then: Arm, otherwise: Arm) -> Sequence[SSAValue]:
        """Emits an `scf.if`, and returns what the arm that runs has yielded."""
        first, second = self.nested(), self.nested()
        values = then(first)
        regions = first.yielding(values), second.yielding(otherwise(second))
        return self.insert(scf.IfOp(condition, [value.type for value in values], *regions)).results

    @contextmanager
    def when(self, condition: SSAValue) -> Generator[Builder]:
        """Gives a builder whose ops run only if the condition holds."""
        yield (inner := self.nested())
        self.insert(scf.IfOp(condition, [], inner.yielding(())))

    def address(self, buffer: SSAValue) -> SSAValue:
        """Returns a number that is the same for all views of one buffer."""
        return self.insert(memref.ExtractAlignedPointerAsIndexOp.get(buffer)).results[0]

    def resized(self, buffer: SSAValue, lengths: Sequence[SSAValue], type: Attribute) -> SSAValue:
        """Returns the start of a buffer as a plain type, with these dynamic dimensions."""
        assert isa(type, MemRefType)
        given = iter(lengths)
        sizes = [next(given) if size == DYNAMIC_INDEX else size for size in type.get_shape()]

        def stride(inner: Sequence[SSAValue | int]) -> SSAValue | int:
            static = prod(size for size in inner if isinstance(size, int))
            dynamic = [size for size in inner if not isinstance(size, int)]
            return self.product([*dynamic, self.index(static)]) if dynamic else static

        strides = [stride(sizes[axis + 1 :]) for axis in range(len(sizes))]
        view = memref.ReinterpretCastOp.from_dynamic(buffer, [0], sizes, strides, type)
        return self.insert(view).result

    def _folded(
        self, kind: type[arith.MuliOp | arith.OrIOp], values: Sequence[SSAValue]
    ) -> SSAValue:
        total, *others = values
        for value in others:
            total = self.insert(kind(total, value)).result
        return total


@contextmanager
def inserting(
    point: InsertPoint, location: LocationAttr, constants: Constants | None = None
) -> Generator[Builder]:
    """Gives a builder whose ops go at the point. With no `constants`, its own go there too."""
    yield (builder := Builder(constants or Constants(), location))
    if constants is None:
        builder.made += builder.constants.place(point, location)
    Rewriter.insert_op(builder.ops, point)


def inserting_before(op: Operation) -> AbstractContextManager[Builder]:
    return inserting(InsertPoint.before(op), op.location)
