"""Ops that are made but not yet placed, so that they can be counted first."""

import re
from collections.abc import Iterable
from itertools import takewhile
from typing import TypeVar

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, LocationAttr, i1
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.dialects import obj
from xdsl_escape.semantics import known_integer
from xdsl_escape.semantics.constants import blank_op, integer_op

_OpT = TypeVar("_OpT", bound=Operation)


def name(value: SSAValue, hint: str | None) -> None:
    """Field names are the user's text, and may hold what an SSA name cannot."""
    if hint is not None:
        hint = re.sub(r"[^A-Za-z0-9_$.]", "_", hint)
        value.name_hint = f"_{hint}" if hint[:1].isdigit() else hint or None


class Constants:
    """One op for each constant of a function, all at its start."""

    def __init__(self, first_ops: Iterable[Operation] = ()):
        """The constants that the function starts with dominate everything, and are used too."""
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

    def place(self, block: Block, location: LocationAttr) -> list[Operation]:
        used = [op for op in self._ops.values() if op.parent is None and op.results[0].uses]
        for op in used:
            op.location = location
        Rewriter.insert_op(used, InsertPoint.at_start(block))
        return used


class Code:
    """A list of new ops. It is the `Emitter` that shapes are given."""

    def __init__(self, constants: Constants, made: list[Operation], location: LocationAttr):
        self.ops: list[Operation] = []
        self.is_speculatable = True
        self.location = location
        self.constants = constants
        self._made = made

    def nested(self) -> "Code":
        return Code(self.constants, self._made, self.location)

    def insert(self, op: _OpT) -> _OpT:
        self.is_speculatable = False
        return self.insert_pure(op)

    def insert_pure(self, op: _OpT) -> _OpT:
        op.location = self.location
        self.ops.append(op)
        self._made.append(op)
        return op

    def index(self, value: int) -> SSAValue:
        return self.constants.integer(value, IndexType())

    def blank(self, type: Attribute, *, zeroed: bool) -> SSAValue:
        return self.constants.blank(type, zeroed=zeroed)

    def as_condition(self, condition: SSAValue, a: SSAValue, b: SSAValue) -> bool:
        """Whether choosing between `a` and `b` just gives the condition."""
        true, false = self.constants.integer(True, i1), self.constants.integer(False, i1)
        return a in (true, condition) and b in (false, condition)

    def select(self, condition: SSAValue, a: SSAValue, b: SSAValue) -> SSAValue:
        true, false = self.constants.integer(True, i1), self.constants.integer(False, i1)
        if a is b or condition is true:
            return a
        if condition is false:
            return b
        if self.as_condition(condition, a, b):
            return condition
        if self.as_condition(condition, b, a) and condition not in (a, b):
            return self.insert_pure(arith.XOrIOp(condition, true)).result
        return self.insert_pure(arith.SelectOp(condition, a, b)).result
