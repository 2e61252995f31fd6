"""The behaviour of the `memref` ops that give another view of a buffer, and touch no cell."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, NoneAttr
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from xdsl_escape.interpreter.behaviour import Behaviour, Behaviours
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.memref_ops import checked_sizes, row_major, with_dynamic
from xdsl_escape.interpreter.numbers import INDEX, FloatFormat, IntegerFormat, number_format
from xdsl_escape.interpreter.values import UNDEFINED, CellSequence, Limitation, MemRef, Trap, Value
from xdsl_escape.support.xdsl_versions import op_class, static_offset

BEHAVIOURS = Behaviours()


def _fits(static: int | None, actual: int) -> bool:
    return static in (None, DYNAMIC_INDEX, actual)


def _has_type(view: MemRef, type: MemRefType) -> bool:
    shape = type.get_shape()
    if len(shape) != len(view.sizes) or not all(map(_fits, shape, view.sizes)):
        return False
    strides = row_major(view.sizes) if isinstance(type.layout, NoneAttr) else type.get_strides()
    return _fits(static_offset(type), view.offset) and all(
        size <= 1 or _fits(static, actual)
        for size, static, actual in zip(view.sizes, strides or (), view.strides, strict=False)
    )


def _typed(view: MemRef, type: Attribute) -> MemRef:
    """Returns the view if it has the type, which passes believe and xDSL does not verify."""
    if isa(type, MemRefType) and not _has_type(view, type):
        raise Trap(
            f"a memref with sizes {list(view.sizes)}, strides {list(view.strides)} "
            f"and offset {view.offset} is not a {type}"
        )
    return view


@BEHAVIOURS.of(memref.CastOp, memref.MemorySpaceCastOp, op_class(memref, "AssumeAlignmentOp"))
def cast(op: Operation, machine: Machine) -> Callable[[MemRef], MemRef]:
    type = op.results[0].type
    if isinstance(op, memref.CastOp):
        return lambda view: _typed(view, type)
    return lambda view: view


def _offsets_sizes_strides(
    op: memref.SubviewOp | memref.ReinterpretCastOp,
) -> Callable[[Sequence[int]], tuple[tuple[int, ...], tuple[int, ...], tuple[int, ...]]]:
    offsets, sizes = op.static_offsets.get_values(), op.static_sizes.get_values()
    static = (*offsets, *sizes, *op.static_strides.get_values())
    first, second = len(offsets), len(offsets) + len(sizes)
    if len(static) - second != len(sizes):
        raise Trap(f"{op.name} needs as many strides as sizes")

    def split(operands: Sequence[int]) -> tuple[tuple[int, ...], tuple[int, ...], tuple[int, ...]]:
        numbers = with_dynamic(static, operands)
        return numbers[:first], checked_sizes(numbers[first:second]), numbers[second:]

    return split


@BEHAVIOURS.of(memref.ReinterpretCastOp)
def reinterpret_cast(op: memref.ReinterpretCastOp, machine: Machine) -> Behaviour:
    split = _offsets_sizes_strides(op)

    def reinterpret(source: MemRef, *operands: int) -> MemRef:
        offsets, sizes, strides = split(operands)
        view = replace(source, offset=sum(offsets), sizes=sizes, strides=strides)
        return _typed(view, op.result.type)

    return reinterpret


def _kept_dimensions(op: memref.SubviewOp) -> list[int]:
    """Returns the dimensions of the source that stay. A subview may drop those of size 1."""
    wanted = op.result.type.get_shape()
    kept: list[int] = []
    for dimension, size in enumerate(op.static_sizes.get_values()):
        if len(kept) < len(wanted) and (size != 1 or wanted[len(kept)] == 1):
            kept.append(dimension)
    if len(kept) != len(wanted):
        raise Trap(f"the sizes of this subview do not give {op.result.type}")
    return kept


@BEHAVIOURS.of(memref.SubviewOp)
def subview(op: memref.SubviewOp, machine: Machine) -> Behaviour:
    split, kept = _offsets_sizes_strides(op), _kept_dimensions(op)
    stated = op.result.type.get_strides() or [None] * len(kept)

    def narrow(source: MemRef, *operands: int) -> MemRef:
        starts, sizes, steps = split(operands)
        if not len(starts) == len(sizes) == len(source.sizes):
            raise Trap(f"{op.name} needs an offset, a size and a stride for each dimension")
        offset = source.offset
        for start, size, step, length, stride in zip(
            starts, sizes, steps, source.sizes, source.strides, strict=True
        ):
            if size and not (0 <= start < length and 0 <= start + (size - 1) * step < length):
                raise Trap(
                    f"{size} elements from index {start} in steps of {step} "
                    f"are out of range for length {length}"
                )
            offset += start * stride
        view = replace(
            source,
            offset=offset,
            sizes=tuple(sizes[dimension] for dimension in kept),
            strides=tuple(
                steps[axis] * source.strides[axis] if static is None or sizes[axis] > 1 else static
                for axis, static in zip(kept, stated, strict=True)
            ),
        )
        return _typed(view, op.result.type)

    return narrow


def _groups(op: memref.CollapseShapeOp | memref.ExpandShapeOp, rank: int) -> list[list[int]]:
    """Returns the groups of the dimensions of the side with more. Rank 0 has no groups."""
    groups = [[dimension.value.data for dimension in group] for group in op.reassociation]
    if groups and not (all(groups) and list(chain(*groups)) == list(range(rank))):
        raise Trap(f"the groups {groups} do not divide {rank} dimensions in order")
    return groups


@BEHAVIOURS.of(memref.CollapseShapeOp)
def collapse_shape(op: memref.CollapseShapeOp, machine: Machine) -> Behaviour:
    type = op.src.type
    assert isa(type, MemRefType)
    groups = _groups(op, type.get_num_dims())

    def merge(source: MemRef, group: list[int]) -> tuple[int, int]:
        size, stride = 1, source.strides[group[-1]]
        for dimension in reversed(group):
            if size == 1:
                stride = source.strides[dimension]
            elif source.sizes[dimension] > 1 and source.strides[dimension] != size * stride:
                raise Trap(f"cannot collapse dimensions {group}: they are not contiguous")
            size *= source.sizes[dimension]
        return size, stride

    def collapse(source: MemRef) -> MemRef:
        merged = [merge(source, group) for group in groups]
        view = replace(
            source,
            sizes=tuple(size for size, _ in merged),
            strides=tuple(stride for _, stride in merged),
        )
        return _typed(view, op.result.type)

    return collapse


@BEHAVIOURS.of(memref.ExpandShapeOp)
def expand_shape(op: memref.ExpandShapeOp, machine: Machine) -> Behaviour:
    static = op.static_output_shape.get_values()
    groups = _groups(op, len(static))

    def expand(source: MemRef, *operands: int) -> MemRef:
        sizes = checked_sizes(with_dynamic(static, operands))
        if len(groups) != len(source.sizes):
            raise Trap(f"{op.name} needs a group for each dimension of its source")
        strides = [1] * len(sizes)
        for group, length, stride in zip(groups, source.sizes, source.strides, strict=True):
            parts = [sizes[dimension] for dimension in group]
            if math.prod(parts) != length:
                raise Trap(f"cannot expand length {length} to sizes {parts}")
            for dimension, step in zip(group, row_major(parts), strict=True):
                strides[dimension] = step * stride
        return _typed(replace(source, sizes=sizes, strides=tuple(strides)), op.result.type)

    return expand


@BEHAVIOURS.of(memref.ExtractStridedMetaDataOp)
def strided_metadata(op: Operation, machine: Machine) -> Callable[[MemRef], Sequence[Value]]:
    return lambda view: (
        replace(view, offset=0, sizes=(), strides=()),
        *map(INDEX.from_python, (view.offset, *view.sizes, *view.strides)),
    )


@dataclass(frozen=True, slots=True)
class _PackedNumbers:
    """Cells of bytes, seen as little-endian numbers."""

    bytes: CellSequence
    start: int
    format: IntegerFormat | FloatFormat

    def _span(self, position: int) -> range:
        size = self.format.width // 8
        return range(self.start + position * size, self.start + (position + 1) * size)

    def __len__(self) -> int:
        return max(len(self.bytes) - self.start, 0) * 8 // self.format.width

    def __getitem__(self, position: int) -> Value:
        parts = [self.bytes[byte] for byte in self._span(position)]
        if UNDEFINED in parts:
            return UNDEFINED
        return self.format.from_bits(int.from_bytes(parts, "little"))

    def __setitem__(self, position: int, value: Value) -> None:
        bits = None if value is UNDEFINED else self.format.to_bits(value)
        for place, byte in enumerate(self._span(position)):
            self.bytes[byte] = UNDEFINED if bits is None else bits >> 8 * place & 0xFF


@BEHAVIOURS.of(memref.ViewOp)
def view_bytes(op: memref.ViewOp, machine: Machine) -> Behaviour:
    type = op.result.type
    format = number_format(type.element_type)
    if format.width not in (8, 16, 32, 64, 128):
        raise Limitation(f"the interpreter cannot view bytes as {type.element_type}")

    def view(source: MemRef, shift: int, *operands: int) -> MemRef:
        sizes = checked_sizes(with_dynamic(type.get_shape(), operands))
        cells = _PackedNumbers(source.cells, source.offset + shift, format)
        return MemRef(source.buffer, cells, 0, sizes, row_major(sizes))

    return view
