"""Models of `memref`. Only a plain buffer in the default memory space has a shape."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import cast

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    ComplexType,
    IndexType,
    IntegerType,
    MemRefType,
    NoneAttr,
    VectorType,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.affine_uses import gives_an_affine_symbol
from xdsl_escape.semantics.control import RunsRegions
from xdsl_escape.semantics.regions import choice, yielding
from xdsl_escape.semantics.registry import (
    is_reference,
    known_integer,
    known_integers,
    model,
    register_reference_type,
)
from xdsl_escape.semantics.shape import Emitter, Place, Shape
from xdsl_escape.support.layout import buffer_bytes

register_reference_type(MemRefType, has_views=True)
model(memref.AllocaScopeReturnOp)(yielding)

# All buffers share one alias class, since different element types can view the same bytes.
_ALIAS_CLASS = "memref"


def is_plain(type: MemRefType) -> bool:
    return isinstance(type.layout, NoneAttr) and isinstance(type.memory_space, NoneAttr)


def fixed_cells(type: MemRefType) -> int:
    """Returns the number of cells where each run-time length is one."""
    return prod(size for size in type.get_shape() if size != DYNAMIC_INDEX)


@dataclass(frozen=True)
class Buffer(Shape):
    element_type: Attribute
    dimensions: tuple[int, ...]
    alignment: Attribute | None

    indexed = True

    @property
    def zeroed(self) -> bool:
        return False

    @property
    def reference_type(self) -> Attribute:
        return MemRefType(self.element_type, self.dimensions)

    @property
    def size(self) -> int:
        return prod(self.dimensions)

    @property
    def bytes(self) -> int:
        return buffer_bytes(self.element_type, self.size)

    def places(self) -> Sequence[Place]:
        keys = product(*map(range, self.dimensions)) if self.size else ()
        return [Place(key, self.element_type) for key in keys]

    def alias_class(self, place: Place) -> Hashable:
        return _ALIAS_CLASS

    def label(self, place: Place) -> str:
        return "_".join(f"at{index}" for index in _indices(place))

    def build(self, emitter: Emitter, values: Sequence[SSAValue | None]) -> SSAValue:
        buffer = emitter.insert(memref.AllocOp([], [], self.reference_type, self.alignment)).memref
        for place, value in zip(self.places(), values, strict=True):
            if value is not None:
                self.store(emitter, buffer, place, value)
        return buffer

    def load(self, emitter: Emitter, reference: SSAValue, place: Place) -> SSAValue:
        indices = [emitter.index(index) for index in _indices(place)]
        return emitter.insert(memref.LoadOp.get(reference, indices)).res

    def store(self, emitter: Emitter, reference: SSAValue, place: Place, value: SSAValue) -> None:
        indices = [emitter.index(index) for index in _indices(place)]
        emitter.insert(memref.StoreOp.get(value, reference, indices))

    def can_view_as(self, type: Attribute) -> bool:
        return isa(type, MemRefType) and is_plain(type) and self.fits(type)

    def view(self, emitter: Emitter, reference: SSAValue, type: Attribute) -> SSAValue:
        if reference.type == type:
            return reference
        assert isa(type, MemRefType)
        return emitter.insert(memref.CastOp.get(reference, type)).dest

    def fits(self, type: MemRefType) -> bool:
        return (
            type.element_type == self.element_type
            and type.get_num_dims() == len(self.dimensions)
            and all(
                stated in (DYNAMIC_INDEX, actual)
                for stated, actual in zip(type.get_shape(), self.dimensions, strict=True)
            )
        )


def _indices(place: Place) -> tuple[int, ...]:
    return cast(tuple[int, ...], place.key)


def _place(buffer: SSAValue, indices: Sequence[SSAValue | int]) -> Place | None:
    type, key = buffer.type, known_integers(indices)
    # Another layout may give one cell several indices.
    if key is None or not isa(type, MemRefType) or not is_plain(type):
        return None
    return Place(key, type.element_type)


@model(memref.AllocOp, memref.AllocaOp)
def _alloc(op: memref.AllocOp | memref.AllocaOp) -> v.Allocates | None:
    type = op.memref.type
    if not isa(type, MemRefType) or gives_an_affine_symbol(op.memref):
        return None
    placement = v.Placement.HEAP if isinstance(op, memref.AllocOp) else v.Placement.STACK
    sizes = known_integers(op.dynamic_sizes)
    if sizes is None or min(sizes, default=0) < 0 or not is_plain(type):
        return v.Allocates(None, placement)
    dynamic = iter(sizes)
    dimensions = tuple(next(dynamic) if n == DYNAMIC_INDEX else n for n in type.get_shape())
    return v.Allocates(Buffer(type.element_type, dimensions, op.alignment), placement)


@model(memref.DeallocOp)
def _dealloc(op: memref.DeallocOp) -> v.Frees:
    return v.Frees(op.memref)


def frees_a_buffer(meaning: v.Meaning | None) -> bool:
    return isinstance(meaning, v.Frees) and isinstance(meaning.reference.type, MemRefType)


def reads(buffer: SSAValue, indices: Sequence[SSAValue | int]) -> v.Reads:
    return v.Reads(
        buffer, _place(buffer, indices), alias_class=_ALIAS_CLASS, indices=indices, zeroed=False
    )


def writes(buffer: SSAValue, indices: Sequence[SSAValue | int], value: SSAValue) -> v.Writes:
    return v.Writes(
        buffer, _place(buffer, indices), value, alias_class=_ALIAS_CLASS, indices=indices
    )


def holds_numbers(type: Attribute) -> bool:
    """Returns whether the type is that of a ranked buffer whose cells refer to no memory."""
    return isa(type, MemRefType) and is_number(type.element_type)


def is_number(type: Attribute) -> bool:
    element = type.element_type if isa(type, VectorType) else type
    return isinstance(element, IntegerType | IndexType | AnyFloat | ComplexType)


def touches(
    read: Sequence[SSAValue],
    written: Sequence[SSAValue],
    given_away: Sequence[SSAValue] | None = None,
) -> v.Touches | None:
    """Describes an op that accesses the buffers among these values, at indices of its own."""
    read, written = ([one for one in some if is_reference(one.type)] for some in (read, written))
    if not all(holds_numbers(buffer.type) for buffer in (*read, *written)):
        return None
    return v.Touches(read, written, alias_class=_ALIAS_CLASS, given_away=given_away)


@model(memref.AtomicRMWOp)
def _atomic(op: memref.AtomicRMWOp) -> v.Touches | None:
    # It may also order what other threads do, as unknown code may.
    return touches([op.memref], [op.memref], given_away=())


@model(memref.LoadOp)
def _load(op: memref.LoadOp) -> v.Reads:
    return reads(op.memref, op.indices)


@model(memref.StoreOp)
def _store(op: memref.StoreOp) -> v.Writes:
    return writes(op.memref, op.indices, op.value)


@model(memref.AllocaScopeOp)
def _alloca_scope(op: memref.AllocaScopeOp) -> RunsRegions | None:
    meaning = choice(op)
    return None if meaning is None else replace(meaning, ends_stack_lives=True)


@model(memref.CastOp)
def _cast(op: memref.CastOp) -> v.Aliases | None:
    ranked = isinstance(op.source.type, MemRefType) and isinstance(op.dest.type, MemRefType)
    return v.Aliases(op.source) if ranked else None


@model(
    memref.SubviewOp,
    memref.ReinterpretCastOp,
    memref.CollapseShapeOp,
    memref.ExpandShapeOp,
    memref.MemorySpaceCastOp,
    memref.ExtractStridedMetaDataOp,
)
def _view(op: Operation) -> v.Views | None:
    ranked = all(isinstance(value.type, MemRefType) for value in (op.operands[0], op.results[0]))
    return v.Views(op.operands[0]) if ranked else None


@model(memref.CopyOp)
def _copy(op: memref.CopyOp) -> v.CopiesCells | None:
    source, target = op.source.type, op.destination.type
    if not isa(source, MemRefType) or not isa(target, MemRefType):
        return None

    def pairs(shape: Shape) -> Sequence[tuple[Place, Place]] | None:
        if isinstance(shape, Buffer) and shape.fits(source) and shape.fits(target):
            return [(place, place) for place in shape.places()]
        return None

    record = v.CopiesAll if is_plain(source) and is_plain(target) else v.CopiesCells
    return record(op.source, op.destination, pairs, _ALIAS_CLASS)


@model(memref.DimOp)
def _dim(op: memref.DimOp) -> v.Inspects | None:
    if (axis := known_integer(op.index)) is None:
        return None

    def answer(shape: Shape) -> int | None:
        exists = isinstance(shape, Buffer) and 0 <= axis < len(shape.dimensions)
        return cast(Buffer, shape).dimensions[axis] if exists else None

    return v.Inspects(op.source, answer)


@model(memref.RankOp)
def _rank(op: memref.RankOp) -> v.Inspects:
    return v.Inspects(
        op.source, lambda shape: len(shape.dimensions) if isinstance(shape, Buffer) else None
    )
