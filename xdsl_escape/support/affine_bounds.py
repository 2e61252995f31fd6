"""Reads the bounds of `affine.for` and `affine.parallel` in one form, for both engines."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from xdsl.dialects import affine
from xdsl.dialects.builtin import AffineMapAttr, DenseIntElementsAttr
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineMap

from xdsl_escape.support.structured import NoLoopNest


class Bound(NamedTuple):
    map: AffineMap
    """A lower bound is the largest of its results, and an upper bound the smallest."""
    operands: Sequence[SSAValue]


class AffineLoop(NamedTuple):
    lower: Bound
    upper: Bound
    step: int


def affine_loops_of(op: affine.ForOp | affine.ParallelOp) -> list[AffineLoop]:
    """Returns a loop for each of the op's counters, outermost first."""
    if isinstance(op, affine.ForOp):
        lower = Bound(op.lowerBoundMap.data, op.lowerBoundOperands)
        upper = Bound(op.upperBoundMap.data, op.upperBoundOperands)
        loops = [AffineLoop(lower, upper, op.step.value.data)]
    elif op.results:
        raise NoLoopNest("its reductions are not supported")
    else:
        first = op.lowerBoundsMap.data.num_dims + op.lowerBoundsMap.data.num_symbols
        lowers = _grouped(op.lowerBoundsMap, op.lowerBoundsGroups, op.operands[:first])
        uppers = _grouped(op.upperBoundsMap, op.upperBoundsGroups, op.operands[first:])
        loops = list(map(AffineLoop, lowers, uppers, (step.value.data for step in op.steps)))
    if any(
        loop.step <= 0 or not (loop.lower.map.results and loop.upper.map.results) for loop in loops
    ):
        raise NoLoopNest("it needs two bounds and a positive step")
    return loops


def _grouped(
    attribute: AffineMapAttr, sizes: DenseIntElementsAttr, operands: Sequence[SSAValue]
) -> Iterator[Bound]:
    map, results = attribute.data, iter(attribute.data.results)
    for size in sizes.get_values():
        yield Bound(AffineMap(map.num_dims, map.num_symbols, (*islice(results, size),)), operands)
