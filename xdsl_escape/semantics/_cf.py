"""Models of branches, assertions and `ub.unreachable`."""

from functools import lru_cache
from typing import cast

from xdsl.dialects import cf
from xdsl.dialects.builtin import DenseArrayBase, IntegerType, i32
from xdsl.ir import Operation

from xdsl_escape.semantics.arith import wrap
from xdsl_escape.semantics.control import Branches, Successor, Trailing
from xdsl_escape.semantics.registry import known_integer, model
from xdsl_escape.semantics.vocabulary import Asserts, Unreachable
from xdsl_escape.support.xdsl_versions import ub

_SEGMENTS = "operandSegmentSizes"
_CASE_SEGMENTS = "case_operand_segments"


def _sizes(op: Operation, name: str) -> tuple[int, ...]:
    # `isa` would build a constraint on every call.
    return _unpacked(cast("DenseArrayBase[IntegerType]", op.properties[name]).data.data)


@lru_cache(maxsize=256)
def _unpacked(sizes: bytes) -> tuple[int, ...]:
    return tuple(i32.iter_unpack(sizes))


def _set_size(op: Operation, name: str, index: int, size: int) -> None:
    sizes = list(_sizes(op, name))
    sizes[index] = size
    op.properties[name] = DenseArrayBase.from_list(i32, sizes)


class _SegmentEdge(Successor):
    """An edge whose operands are a whole segment. The first segment is the condition."""

    def span(self) -> range:
        sizes = _sizes(self.op, _SEGMENTS)
        start = sum(sizes[: self.index + 1])
        return range(start, start + sizes[self.index + 1])

    def resize(self, count: int) -> None:
        _set_size(self.op, _SEGMENTS, self.index + 1, count)


class _CaseEdge(Successor):
    """A case of a switch. All cases share the last segment, and follow the default."""

    def span(self) -> range:
        sizes = _sizes(self.op, _CASE_SEGMENTS)
        start = sum(_sizes(self.op, _SEGMENTS)[:2]) + sum(sizes[: self.index - 1])
        return range(start, start + sizes[self.index - 1])

    def resize(self, count: int) -> None:
        _set_size(self.op, _CASE_SEGMENTS, self.index - 1, count)
        _set_size(self.op, _SEGMENTS, 2, sum(_sizes(self.op, _CASE_SEGMENTS)))


@model(cf.BranchOp)
def _branch(op: cf.BranchOp) -> Branches:
    return Branches([Trailing(op)])


@model(cf.ConditionalBranchOp)
def _conditional_branch(op: cf.ConditionalBranchOp) -> Branches:
    def only_path() -> int | None:
        condition = known_integer(op.cond)
        return None if condition is None else int(not condition)

    return Branches([_SegmentEdge(op, 0), _SegmentEdge(op, 1)], only_path)


@model(cf.SwitchOp)
def _switch(op: cf.SwitchOp) -> Branches:
    def only_path() -> int | None:
        if op.case_values is None:
            return 0
        if (flag := known_integer(op.flag)) is None:
            return None
        cases = [wrap(case, op.flag.type) for case in op.case_values.get_values()]
        return cases.index(flag) + 1 if flag in cases else 0

    cases = [_CaseEdge(op, index) for index in range(1, len(op.successors))]
    return Branches([_SegmentEdge(op, 0), *cases], only_path)


@model(cf.AssertOp)
def _assert(op: cf.AssertOp) -> Asserts:
    return Asserts(op.arg)


@model(ub.UnreachableOp)
def _unreachable(op: ub.UnreachableOp) -> Unreachable:
    return Unreachable()
