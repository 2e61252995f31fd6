"""The behaviour of the `memref` ops that allocate and access buffers. `_view_ops` has views."""

import itertools
import math
from collections.abc import Callable, Sequence

from xdsl.dialects import bufferization, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, NoneAttr, UnitAttr

from xdsl_escape.interpreter.behaviour import Behaviour, Behaviours
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.numbers import INDEX, number_format
from xdsl_escape.interpreter.values import (
    UNDEFINED,
    Lifespan,
    Limitation,
    MemRef,
    Storage,
    StorageKind,
    Trap,
    Value,
    filled,
)
from xdsl_escape.support.clones import fresh_type_of
from xdsl_escape.support.layout import buffer_bytes, splat_element
from xdsl_escape.support.xdsl_versions import static_offset

BEHAVIOURS = Behaviours()


def with_dynamic(static: Sequence[int], operands: Sequence[int]) -> tuple[int, ...]:
    """Returns the static numbers, with each dynamic one taken from the next operand."""
    if static.count(DYNAMIC_INDEX) != len(operands):
        raise Trap(f"expected {static.count(DYNAMIC_INDEX)} dynamic operands, not {len(operands)}")
    dynamic = map(INDEX.signed, operands)
    return tuple(next(dynamic) if number == DYNAMIC_INDEX else number for number in static)


def checked_sizes(sizes: tuple[int, ...]) -> tuple[int, ...]:
    if min(sizes, default=0) < 0:
        raise Trap(f"negative length {min(sizes)}")
    return sizes


def row_major(sizes: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(sizes[dimension + 1 :]) for dimension in range(len(sizes)))


def _allocate(type: MemRefType, dynamic_sizes: Sequence[int], buffer: Storage) -> MemRef:
    sizes = checked_sizes(with_dynamic(type.get_shape(), dynamic_sizes))
    if isinstance(type.layout, NoneAttr):
        return MemRef(buffer, filled(UNDEFINED, math.prod(sizes)), 0, sizes, row_major(sizes))
    offset = static_offset(type)
    strides = tuple(stride for stride in type.get_strides() or () if stride is not None)
    if offset is None or len(strides) != len(sizes):
        raise Limitation(f"the interpreter cannot allocate {type}: its strides are not static")
    last = offset + sum((size - 1) * stride for size, stride in zip(sizes, strides, strict=True))
    return MemRef(buffer, filled(UNDEFINED, last + 1), offset, sizes, strides)


@BEHAVIOURS.of(memref.AllocOp)
def alloc(op: memref.AllocOp, machine: Machine) -> Behaviour:
    type, size_count = op.memref.type, len(op.dynamic_sizes)

    def make(*operands: int) -> MemRef:
        made = _allocate(type, operands[:size_count], Storage(StorageKind.HEAP, Lifespan()))
        machine.count_heap_allocation(op, buffer_bytes(type.element_type, len(made.cells)))
        return made

    return make


@BEHAVIOURS.of(memref.AllocaOp)
def alloca(op: memref.AllocaOp, machine: Machine) -> Behaviour:
    """Allocates a buffer. The lifespan of the enclosing scope comes as one more operand."""
    type, size_count = op.memref.type, len(op.dynamic_sizes)

    def make(*operands: Value) -> MemRef:
        return _allocate(type, operands[:size_count], Storage(StorageKind.STACK, operands[-1]))

    return make


@BEHAVIOURS.plain(memref.DeallocOp)
def dealloc(op: memref.DeallocOp, machine: Machine, view: MemRef) -> None:
    if view.buffer.kind is not StorageKind.HEAP:
        raise Trap(f"cannot free {view.buffer.kind.value}")
    if view.buffer.life.ended:
        raise Trap("buffer freed twice")
    view.buffer.life.ended = "it was freed"


@BEHAVIOURS.of(memref.GetGlobalOp)
def get_global(op: memref.GetGlobalOp, machine: Machine) -> Behaviour:
    declaration = machine.symbols.get(op.name_.string_value())
    if not isinstance(declaration, memref.GlobalOp):
        raise Trap(f"there is no memref.global {op.name_}")
    if declaration.type != op.memref.type:
        raise Trap(f"global {op.name_} has type {declaration.type}, not {op.memref.type}")
    view = global_buffer(declaration, machine)
    return lambda: view


def global_buffer(declaration: memref.GlobalOp, machine: Machine) -> MemRef:
    """Returns the global's buffer, which is initialised if this is its first use."""
    if declaration in machine.globals:
        return machine.globals[declaration]
    kind = StorageKind.GLOBAL if declaration.constant is None else StorageKind.CONSTANT
    view = _allocate(declaration.type, (), Storage(kind, machine.forever))
    if not isinstance(declaration.initial_value, UnitAttr):
        format = number_format(declaration.type.element_type)
        initial = declaration.initial_value
        if splat := splat_element(initial):
            # Cells that the layout skips are filled too, which no access can tell.
            value: Value = initial.get_element_type().unpack(splat, 1)[0]
            view.cells = filled(format.from_python(value), len(view.cells))
        else:
            values: list[Value] = list(initial.get_values())
            for position, value in zip(_positions(view), itertools.cycle(values)):
                view.cells[position] = format.from_python(value)
    machine.globals[declaration] = view
    return view


def _position(view: MemRef, indices: Sequence[int]) -> int:
    if view.buffer.life.ended:
        raise Trap(f"use of a buffer past its life: {view.buffer.life.ended}")
    position = view.offset
    for index, size, stride in zip(indices, view.sizes, view.strides, strict=True):
        if index >= size:
            raise Trap(f"index {INDEX.signed(index)} is out of range for length {size}")
        position += index * stride
    if not 0 <= position < len(view.cells):
        raise Trap("access through a view that reaches outside its buffer")
    return position


def _positions(view: MemRef) -> list[int]:
    return [_position(view, indices) for indices in itertools.product(*map(range, view.sizes))]


def elements(view: MemRef) -> list[Value]:
    return [view.cells[position] for position in _positions(view)]


def _check_writable(view: MemRef) -> None:
    if view.buffer.kind is StorageKind.CONSTANT:
        raise Trap("write to a constant global")


def read_cell(view: MemRef, indices: Sequence[int]) -> Value:
    return view.cells[_position(view, indices)]


def write_cell(view: MemRef, indices: Sequence[int], value: Value) -> None:
    _check_writable(view)
    view.cells[_position(view, indices)] = value


@BEHAVIOURS.plain(memref.LoadOp)
def load(op: memref.LoadOp, machine: Machine, view: MemRef, *indices: int) -> Value:
    return read_cell(view, indices)


@BEHAVIOURS.plain(memref.StoreOp)
def store(op: memref.StoreOp, machine: Machine, value: Value, view: MemRef, *indices: int) -> None:
    write_cell(view, indices, value)


@BEHAVIOURS.plain(memref.CopyOp)
def copy(op: memref.CopyOp, machine: Machine, source: MemRef, target: MemRef) -> None:
    if source.sizes != target.sizes:
        raise Trap(f"copy from sizes {list(source.sizes)} to sizes {list(target.sizes)}")
    _check_writable(target)
    for position, value in zip(_positions(target), elements(source), strict=True):
        target.cells[position] = value


@BEHAVIOURS.of(bufferization.CloneOp)
def clone(op: bufferization.CloneOp, machine: Machine) -> Behaviour:
    if (type := fresh_type_of(op)) is None:
        raise Limitation(f"the interpreter cannot allocate {op.output.type}")

    def make(source: MemRef) -> MemRef:
        cells, storage = list(elements(source)), Storage(StorageKind.HEAP, Lifespan())
        machine.count_heap_allocation(op, buffer_bytes(type.element_type, len(cells)))
        return MemRef(storage, cells, 0, source.sizes, row_major(source.sizes))

    return make


@BEHAVIOURS.plain(memref.DimOp)
def dim(op: memref.DimOp, machine: Machine, view: MemRef, dimension: int) -> int:
    if dimension >= len(view.sizes):
        raise Trap(
            f"dimension {INDEX.signed(dimension)} is out of range for rank {len(view.sizes)}"
        )
    return view.sizes[dimension]


@BEHAVIOURS.of(memref.RankOp)
def rank(op: memref.RankOp, machine: Machine) -> Callable[[MemRef], int]:
    return lambda view: len(view.sizes)


@BEHAVIOURS.of(memref.ExtractAlignedPointerAsIndexOp)
def address(op: memref.ExtractAlignedPointerAsIndexOp, machine: Machine) -> Callable[[MemRef], int]:
    """Makes up addresses, aligned and far apart, which serve only to tell buffers apart."""
    known = machine.addresses
    return lambda view: known.setdefault(view.buffer, (len(known) + 1) << 36)
