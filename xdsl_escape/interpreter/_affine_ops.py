"""The behaviour of the `affine` ops without regions, and the values of affine maps."""

from collections.abc import Callable, Sequence

from xdsl.dialects import affine
from xdsl.ir.affine import AffineDimExpr, AffineMap

from xdsl_escape.interpreter.behaviour import Behaviour, Behaviours, reader
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.memref_ops import read_cell, write_cell
from xdsl_escape.interpreter.numbers import INDEX
from xdsl_escape.interpreter.values import MemRef, Trap, Value
from xdsl_escape.support.xdsl_versions import access_map

BEHAVIOURS = Behaviours()

Evaluator = Callable[[Sequence[int]], Sequence[int]]
"""A map from the bits of its operands to the bits of its results."""


def evaluator(map: AffineMap, operand_count: int) -> Evaluator:
    if operand_count != map.num_dims + map.num_symbols:
        raise Trap("the operands do not fit the map")
    positions = [index.position for index in map.results if isinstance(index, AffineDimExpr)]
    if len(positions) == len(map.results):
        return reader(positions)  # pyright: ignore[reportReturnType]

    def evaluate(operands: Sequence[int]) -> Sequence[int]:
        values = [INDEX.signed(operand) for operand in operands]
        try:
            results = map.eval(values[: map.num_dims], values[map.num_dims :])
        except ZeroDivisionError:
            raise Trap("division by zero") from None
        return [INDEX.from_python(result) for result in results]

    return evaluate


@BEHAVIOURS.of(affine.ApplyOp, affine.MinOp)
def smallest(op: affine.ApplyOp | affine.MinOp, machine: Machine) -> Behaviour:
    evaluate = evaluator(op.map.data, len(op.operands))

    def apply(*operands: int) -> int:
        return min(evaluate(operands), key=INDEX.signed)

    return apply


@BEHAVIOURS.of(affine.LoadOp)
def load(op: affine.LoadOp, machine: Machine) -> Behaviour:
    evaluate = evaluator(access_map(op), len(op.indices))

    def read(view: MemRef, *operands: int) -> Value:
        return read_cell(view, evaluate(operands))

    return read


@BEHAVIOURS.of(affine.StoreOp)
def store(op: affine.StoreOp, machine: Machine) -> Behaviour:
    evaluate = evaluator(access_map(op), len(op.indices))

    def write(value: Value, view: MemRef, *operands: int) -> None:
        write_cell(view, evaluate(operands), value)

    return write
