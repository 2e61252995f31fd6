"""Describe your own dialect's ops, so that the passes and analyses see through them. Public.

A description covers the whole op: it must do nothing else, and take no other reference.
docs/your-own-ops.md is the guide.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_escape.analysis.call_graph import signature_of
from xdsl_escape.dialects.obj._symbols import lookup
from xdsl_escape.semantics import is_reference, regions, registry
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.control import Trailing, Yields
from xdsl_escape.semantics.custom import Custom, Objects
from xdsl_escape.semantics.shape import Place
from xdsl_escape.semantics.vocabulary import Meaning

__all__ = [
    "Meaning",
    "Objects",
    "allocation",
    "call",
    "choice",
    "describe_objects",
    "describe_op",
    "free",
    "load",
    "loop",
    "store",
    "yielding",
]

_OpT = TypeVar("_OpT", bound=Operation)

_objects: dict[type[Attribute], Objects] = {}


def describe_objects(reference_type: type[Attribute], objects: Objects) -> None:
    """Values of this type refer to objects. No value of any other type refers to the same ones."""
    _objects[reference_type] = objects
    registry.register_reference_type(reference_type, has_views=True)


def describe_op(op_class: type[_OpT], model: Callable[[_OpT], Meaning | None]) -> None:
    """`model` runs often, on valid IR, and must not edit it. None means unknown code."""
    registry.model(op_class)(model)


def allocation(
    op: Operation, contents: Sequence[SSAValue] | None = None, *, on_stack: bool = False
) -> Meaning:
    """Its one result is a fresh object. `contents`, if given, has a value for each cell."""
    (result,) = op.results
    shape = _shape_of(result)
    if contents is not None and [c.type for c in contents] != [p.type for p in shape.positions]:
        raise ValueError(f"the contents of {op.name} are not the cells of {result.type}")
    return v.Allocates(shape, v.Home.STACK if on_stack else v.Home.HEAP, contents)


def load(reference: SSAValue, cell: int) -> Meaning:
    """Its one result is what the cell holds."""
    shape, place = _cell_of(reference, cell)
    return v.Reads(reference, place, family=shape.objects, indices=[cell], zeroed=shape.zeroed)


def store(reference: SSAValue, cell: int, value: SSAValue) -> Meaning:
    shape, place = _cell_of(reference, cell)
    if value.type != place.type:
        raise ValueError(f"cell {cell} of {reference.type} holds {place.type}, not {value.type}")
    return v.Writes(reference, place, value, family=shape.objects, indices=[cell])


def free(reference: SSAValue) -> Meaning:
    _shape_of(reference)
    return v.Frees(reference)


def call(op: Operation, callee: str) -> Meaning | None:
    """It is just like a `func.call` of that `func.func`, and may be replaced by one."""
    function = lookup(op, callee)
    if isinstance(function, FuncOp) and function.function_type == signature_of(op):
        return v.Calls(function)
    return None


def loop(op: Operation, *, first_operand: int = 0, first_argument: int = 0) -> Meaning | None:
    """It runs its one block any number of times, on this thread.

    Its operands from `first_operand` on become the block's arguments from `first_argument` on. What
    the block yields becomes those arguments again, or else the results. Passes lengthen all four.
    """
    if _takes_references(op, first_argument):
        return None
    return regions.loop(op, first_operand, first_argument, may_hang=True)


def choice(op: Operation) -> Meaning | None:
    """It runs exactly one of its blocks, once, which yields the results. Passes lengthen both."""
    return None if _takes_references(op, None) else regions.choice(op)


def yielding(op: Operation) -> Meaning:
    """It ends the block of a loop or a choice, and yields all its operands."""
    return Yields(Trailing(op))


def _takes_references(op: Operation, count: int | None) -> bool:
    """Whether the op itself gives a block a reference, among its first arguments."""
    blocks = (block for region in op.regions for block in region.blocks)
    return any(is_reference(argument.type) for block in blocks for argument in block.args[:count])


def _shape_of(reference: SSAValue) -> Custom:
    if type(reference.type) not in _objects:
        raise ValueError(f"the objects of {reference.type} have not been described")
    return Custom(_objects[type(reference.type)], reference.type)


def _cell_of(reference: SSAValue, cell: int) -> tuple[Custom, Place]:
    shape = _shape_of(reference)
    if not 0 <= cell < shape.size:
        raise ValueError(f"{reference.type} has no cell {cell}")
    return shape, shape.places()[cell]
