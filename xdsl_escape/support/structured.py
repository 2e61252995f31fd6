"""Reads `linalg`'s structured ops by name, as the dialect is slow to import and often changes."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from xdsl.dialects.builtin import MemRefType, TensorType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.utils.hints import isa

from xdsl_escape.support.xdsl_versions import indexing_maps

INDEX, YIELD = "linalg.index", "linalg.yield"


def is_structured(op_class: type[Operation]) -> bool:
    return op_class.name.startswith("linalg.") and op_class.name not in (INDEX, YIELD)


def outputs_of(op: Operation) -> Sequence[SSAValue]:
    """Returns the last operands, which take what the body yields."""
    return cast(Any, op).outputs if hasattr(op, "outputs") else op.operands[-1:]


class NoLoopNest(Exception):
    """Why an op cannot be run as a nest of loops."""


class LoopNest(NamedTuple):
    maps: Sequence[AffineMap]
    """For each operand, the indices of its element at a point of the nest."""
    extents: Sequence[tuple[int, int]]
    """For each loop, the operand and the axis whose size is its count of trips."""


def loop_nest_of(op: Operation) -> LoopNest:
    if op.results or any(isinstance(type, TensorType) for type in op.operand_types):
        raise NoLoopNest("it works on tensors, which must be bufferized first")
    maps, end = _maps_of(op), op.regions[0].block.last_op
    elements = [_element_of(operand) for operand in op.operands]
    outputs = [_element_of(output) for output in outputs_of(op)]
    if (
        list(op.regions[0].block.arg_types) != elements
        or not end
        or [*end.operand_types] != outputs
    ):
        raise NoLoopNest("its body does not take and give the elements of its operands")
    if [len(map.results) for map in maps] != [_rank_of(operand) for operand in op.operands]:
        raise NoLoopNest("its maps do not fit the ranks of its operands")
    extents: dict[int, tuple[int, int]] = {}
    for position, map in enumerate(maps):
        for axis, index in enumerate(map.results):
            if isinstance(index, AffineDimExpr):
                extents.setdefault(index.position, (position, axis))
    if any(map.num_symbols or map.num_dims != len(extents) for map in maps):
        raise NoLoopNest("the shapes of its operands do not give the bounds of its loops")
    return LoopNest(maps, [extents[loop] for loop in range(len(extents))])


def loop_of(index: Operation) -> int:
    """Returns the number of the loop whose counter a `linalg.index` gives."""
    return cast(Any, index).dim.value.data


def _maps_of(op: Any) -> Sequence[AffineMap]:
    if op.name in ("linalg.broadcast", "linalg.reduce"):
        whole = AffineMap.identity(max(map(_rank_of, op.operands)))
        missing = op.dimensions.get_values()
        kept = (index for loop, index in enumerate(whole.results) if loop not in missing)
        part = AffineMap(whole.num_dims, 0, tuple(kept))
        return (part, whole) if op.name == "linalg.broadcast" else (whole, part)
    if op.name in ("linalg.fill", "linalg.select"):
        # Each cell is on its own, and a scalar goes to all of them.
        whole = AffineMap.identity(_rank_of(op.operands[-1]))
        scalar = AffineMap(whole.num_dims, 0, ())
        return [whole if _rank_of(operand) else scalar for operand in op.operands]
    if (maps := indexing_maps(op)) is None:
        raise NoLoopNest("this xDSL does not know its maps; generalize it first")
    return maps


def _element_of(operand: SSAValue) -> Attribute:
    return operand.type.element_type if isa(operand.type, MemRefType) else operand.type


def _rank_of(operand: SSAValue) -> int:
    return operand.type.get_num_dims() if isa(operand.type, MemRefType) else 0
