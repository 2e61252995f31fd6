"""New ops in place of an old one, with its location and the names of its results."""

from collections.abc import Sequence
from typing import TypeVar

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.semantics.constants import blank_op, integer_op

_OpT = TypeVar("_OpT", bound=Operation)


def give_results(op: Operation, values: Sequence[SSAValue]) -> None:
    for result, value in zip(op.results, values, strict=True):
        value.name_hint = value.name_hint or result.name_hint
    Rewriter.replace_op(op, [], values)


def replace(op: Operation, new: Operation) -> None:
    give_results(op, InPlace(InsertPoint.before(op), op).insert(new).results)


class InPlace:
    """Gives new ops the location of the one that they stand for."""

    def __init__(self, point: InsertPoint, origin: Operation):
        self.point = point
        self.made: list[Operation] = []
        self._location = origin.location

    def insert(self, op: _OpT) -> _OpT:
        op.location = self._location
        Rewriter.insert_op(op, self.point)
        self.made.append(op)
        return op

    def index(self, value: int) -> SSAValue:
        return self.insert(integer_op(value, IndexType())).results[0]

    def blank(self, type: Attribute, *, zeroed: bool) -> SSAValue:
        return self.insert(blank_op(type, zeroed=zeroed)).results[0]
