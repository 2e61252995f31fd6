"""Derives facts about references and indices from the condition of an assertion or a branch."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from xdsl.dialects import arith, cf, scf
from xdsl.ir import Block, Operation, OpResult, SSAValue

from xdsl_escape.dialects import obj
from xdsl_escape.semantics.registry import known_integer

# This depth is enough for the checks that front ends write.
_DEPTH = 6


class NotNull(NamedTuple):
    reference: SSAValue


class NullOrA(NamedTuple):
    reference: SSAValue
    class_op: obj.ClassOp


class Below(NamedTuple):
    """The fact that a number is less than a bound, when both are taken as unsigned."""

    number: SSAValue
    bound: SSAValue


Fact: TypeAlias = NotNull | NullOrA | Below


def condition_for(op: Operation, block: Block) -> tuple[SSAValue, bool] | None:
    """Returns a value, and what it must be for control to go from the op into the block."""
    match op:
        case cf.ConditionalBranchOp() if op.then_block is not op.else_block:
            return op.cond, block is op.then_block
        case scf.IfOp():
            return op.cond, block.parent is op.true_region
        case scf.ConditionOp():
            return op.condition, block.parent_op() is op.parent_op()
        case obj.GuardOp():
            return op.condition, block is op.parent
        case _:
            return None


def facts_from(condition: SSAValue, holds: bool, depth: int = _DEPTH) -> Iterator[Fact]:
    """Yields what is true wherever the condition has the value `holds`."""
    if not isinstance(condition, OpResult) or not depth:
        return
    match op := condition.op:
        case arith.XOrIOp() if known_integer(op.operands[1], 0) == -1:
            yield from facts_from(op.operands[0], not holds, depth - 1)
        case arith.AndIOp() | arith.OrIOp() if holds == isinstance(op, arith.AndIOp):
            for operand in op.operands:
                yield from facts_from(operand, holds, depth - 1)
        case arith.OrIOp():
            for one, other in (op.operands, op.operands[::-1]):
                test = other.owner
                if isinstance(test, obj.InstanceOfOp) and _tested_for_null(one) is test.object:
                    yield from _class_from(test)
        case obj.SameOp() if not holds and (reference := _tested_for_null(condition)):
            yield NotNull(reference)
        case obj.InstanceOfOp() if holds:
            yield from (NotNull(op.object), *_class_from(op))
        case obj.IsArrayOp() if holds:
            yield NotNull(op.object)
        case arith.CmpiOp():
            predicate = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
            if predicate == ("ult" if holds else "uge"):
                yield Below(op.lhs, op.rhs)
            elif predicate == ("ugt" if holds else "ule"):
                yield Below(op.rhs, op.lhs)
        case _:
            pass


def _class_from(test: obj.InstanceOfOp) -> Iterator[NullOrA]:
    if isinstance(tested := test.tested(), obj.ClassOp):
        yield NullOrA(test.object, tested)


def _tested_for_null(condition: SSAValue) -> SSAValue | None:
    if isinstance(op := condition.owner, obj.SameOp):
        for reference, other in (op.operands, op.operands[::-1]):
            if isinstance(other.owner, obj.NullOp):
                return reference
    return None
