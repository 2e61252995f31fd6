"""The public API for describing your own ops, so that passes and analyses see through them.

A description covers the whole op: it must do nothing else, and take no other reference.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import IsolatedFromAbove

from xdsl_escape.analysis.calls.functions import signature_of
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.symbols import lookup
from xdsl_escape.semantics import is_reference, regions, registry
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.constants import has_zero
from xdsl_escape.semantics.custom import Custom, Objects
from xdsl_escape.semantics.memref import touches
from xdsl_escape.semantics.shape import Place
from xdsl_escape.semantics.vocabulary import Meaning

__all__ = [
    "Meaning",
    "Objects",
    "access",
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
    """Declares that values of this type refer to objects, which no other type refers to."""
    if reference_type in (MemRefType, obj.RefType):
        raise ValueError(f"{reference_type.name} has a built-in description")
    _objects[reference_type] = objects
    registry.register_reference_type(reference_type, has_views=True)


def describe_op(op_class: type[_OpT], model: Callable[[_OpT], Meaning | None]) -> None:
    """Registers a model, which runs often, on valid IR, and must not edit it.

    The model gives None for an op that must be taken for unknown code.
    """

    def checked_model(op: _OpT) -> Meaning | None:
        return _checked(op, model(op))

    registry.model(op_class)(checked_model)


def allocation(
    op: Operation, contents: Sequence[SSAValue] | None = None, *, on_stack: bool = False
) -> Meaning | None:
    """Describes an op whose one result is a fresh object. `contents` has a value for each cell."""
    if len(op.results) != 1:
        raise ValueError(f"{op.name} is described as an allocation, so it must have one result")
    shape = _shape_of(result := op.results[0])
    if contents is None and shape.zeroed and not all(has_zero(p.type) for p in shape.positions):
        return None  # A rewrite could not spell what a fresh cell holds.
    if contents is not None and [c.type for c in contents] != [p.type for p in shape.positions]:
        raise ValueError(f"the contents of {op.name} are not the cells of {result.type}")
    return v.Allocates(shape, v.Placement.STACK if on_stack else v.Placement.HEAP, contents)


def load(reference: SSAValue, cell: int) -> Meaning | None:
    """Describes an op whose one result is what the cell holds."""
    shape = _shape_of(reference)
    if (place := _cell_of(shape, cell)) is None:
        return None
    return v.Reads(
        reference, place, alias_class=shape.alias_class(place), indices=[cell], zeroed=shape.zeroed
    )


def store(reference: SSAValue, cell: int, value: SSAValue) -> Meaning | None:
    """Describes an op that writes the cell, and has no result."""
    shape = _shape_of(reference)
    if (place := _cell_of(shape, cell)) is None:
        return None
    if value.type != place.type:
        raise ValueError(f"cell {cell} of {reference.type} holds {place.type}, not {value.type}")
    return v.Writes(reference, place, value, alias_class=shape.alias_class(place), indices=[cell])


def access(*, reads: Sequence[SSAValue] = (), writes: Sequence[SSAValue] = ()) -> Meaning | None:
    """Describes an op that may read and write any cells of these memrefs, and keeps none."""
    for buffer in (*reads, *writes):
        if not isinstance(buffer.type, MemRefType | UnrankedMemRefType):
            raise ValueError(f"an access is of memrefs, not of {buffer.type}")
    is_ranked = all(isinstance(buffer.type, MemRefType) for buffer in (*reads, *writes))
    return touches(reads, writes) if is_ranked else None


def free(reference: SSAValue) -> Meaning | None:
    """Describes an op that ends the life of the object, and has no result."""
    _shape_of(reference)
    return v.Frees(reference)


def call(op: Operation, callee: str) -> Meaning | None:
    """Describes an op that is just like a `func.call` of `callee`, and may be replaced by one."""
    function = lookup(op, callee)
    if isinstance(function, FuncOp) and function.function_type == signature_of(op):
        return v.Calls(function)
    return None


def loop(op: Operation, *, first_operand: int = 0, first_argument: int = 0) -> Meaning | None:
    """Describes an op that runs its one block any number of times, on this thread.

    Its operands from `first_operand` on become the block's arguments from `first_argument` on. What
    the block yields becomes those arguments again, or else the results. Passes lengthen all four.
    """
    if not _is_transparent(op, first_operand, first_argument):
        return None
    return regions.loop(op, first_operand, first_argument, may_hang=True)


def choice(op: Operation) -> Meaning | None:
    """Describes an op that runs exactly one of its blocks, once, which yields the results.

    Passes lengthen both the yields and the results.
    """
    return regions.choice(op) if _is_transparent(op, None, None) else None


def yielding(op: Operation) -> Meaning | None:
    """Describes an op that ends the block of a loop or a choice, and yields all its operands."""
    return regions.yielding(op)


def _is_transparent(op: Operation, operands: int | None, arguments: int | None) -> bool:
    """Returns whether the op's blocks see outer values, and none of its own values is a reference.

    Its own are so many of its first operands, and of each block's first arguments.
    """
    blocks = (block for region in op.regions for block in region.blocks)
    own = [
        *op.operands[:operands],
        *(value for block in blocks for value in block.args[:arguments]),
    ]
    return not op.has_trait(IsolatedFromAbove) and not _has_reference(own)


def _checked(op: Operation, meaning: object) -> Meaning | None:
    """Returns the meaning if it covers the whole op, as a pass would drop what it leaves out."""
    match meaning:
        case v.Allocates():
            covered, results = meaning.contents or (), op.result_types
        case v.Reads(place=Place(type=type)):
            covered, results = [meaning.reference], [type]
        case v.Writes():
            covered, results = [meaning.reference, meaning.value], []
        case v.Frees():
            covered, results = [meaning.reference], []
        case v.Touches():
            covered = [*meaning.read, *meaning.written]
            results = [type for type in op.result_types if not is_reference(type)]
        case v.Calls():
            covered, results = op.operands, op.result_types
        case Meaning() | None:
            return meaning
        case _:
            raise TypeError(f"the model of {op.name} gave {meaning!r}, not a Meaning or None")
    if list(op.result_types) != list(results):
        wanted = ", ".join(map(str, results))
        raise ValueError(f"as it is described, {op.name} must have the results ({wanted})")
    is_more = op.regions or op.successors or _has_reference({*op.operands} - {*covered})
    return None if is_more else meaning


def _has_reference(values: Iterable[SSAValue]) -> bool:
    return any(is_reference(value.type) for value in values)


def _shape_of(reference: SSAValue) -> Custom:
    if type(reference.type) not in _objects:
        raise ValueError(f"the objects of {reference.type} have not been described")
    return Custom(_objects[type(reference.type)], reference.type)


def _cell_of(shape: Custom, cell: int) -> Place | None:
    """Returns a cell's place, or None: folding may put an index out of range on a dead path."""
    places = shape.places()
    return places[cell] if 0 <= cell < len(places) else None
