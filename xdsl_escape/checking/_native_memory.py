"""Reads the objects that native code left, from inside the process that ran it."""

import ctypes
import operator
import sys
from collections.abc import Callable, Mapping
from itertools import product
from typing import NamedTuple

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    AnyFloat,
    IndexType,
    IntegerType,
    MemRefType,
    ModuleOp,
    UnrankedMemRefType,
)
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from xdsl_escape.checking._graphs import Contents, describe_buffer, element_type_of
from xdsl_escape.dialects import obj
from xdsl_escape.interpreter.memref_ops import row_major
from xdsl_escape.interpreter.numbers import INDEX, float_format, integer_format
from xdsl_escape.interpreter.values import MemRef, Object, Value
from xdsl_escape.passes.convert_obj_to_llvm.type_ids import TypeIds
from xdsl_escape.support import layout
from xdsl_escape.support.graphs import nested_ops
from xdsl_escape.support.identity import type_id_bits


class _Descriptor(NamedTuple):
    base: int
    offset: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]


class NativeMemory:
    deepest_lock = 511
    """The lock word counts no further."""

    def __init__(self, module: ModuleOp):
        """Takes the module before it is lowered."""
        self.globals = {
            op.sym_name.data: op
            for op in module.ops
            if isinstance(op, obj.GlobalOp | memref.GlobalOp)
        }
        self.addresses: Mapping[str, int] = {}
        """Of the globals, once the program has run."""
        has_hashes = any(isinstance(op, obj.IdentityHashOp) for op in nested_ops(module))
        self._id_mask = (1 << type_id_bits(module)) - 1 if has_hashes else -1
        ids = TypeIds([op for op in module.ops if isinstance(op, obj.ClassOp)], ())
        self._classes = {
            id_range[0]: (
                f"an object of class {op.symbol}",
                [*zip(layout.field_offsets(op), _field_readers(op), strict=True)],
            )
            for op, id_range in ids.classes.items()
        }

    def root(self, name: str) -> Value:
        if isinstance(op := self.globals[name], obj.GlobalOp):
            return _reader(op.type)(self.addresses[name])
        sizes = op.type.get_shape()
        return _Descriptor(self.addresses[name], 0, sizes, row_major(sizes))

    def open(self, reference: Value, type: Attribute, like: Object | MemRef) -> Contents:
        if isinstance(like, MemRef):
            return _open_buffer(reference, element_type_of(type), like)
        type_id = _bits(reference, layout.LOCK_OFFSET) & self._id_mask
        lock_depth = _bits(reference + layout.LOCK_OFFSET, 4) & self.deepest_lock
        if type_id in self._classes:
            description, fields = self._classes[type_id]
            cells = [read(reference + offset) for offset, read in fields]
            return Contents(reference, description, lock_depth, cells)
        if isinstance(element := like.shape.origin, obj.ClassOp):
            return Contents(reference, "an array", lock_depth, ())
        first, size = reference + layout.ELEMENTS_OFFSET, layout.size_of(element)
        length = _bits(reference + layout.LENGTH_OFFSET)
        cells = list(map(_reader(element), (first + index * size for index in range(length))))
        return Contents(reference, like.shape.description, lock_depth, cells)


def _open_buffer(
    found: _Descriptor | tuple[int, int], element: Attribute, like: MemRef
) -> Contents:
    view = found if isinstance(found, _Descriptor) else _read_descriptor(*found)
    size = layout.size_of(element)
    indices = product(*map(range, view.sizes)) if view.sizes == like.sizes else ()
    positions = (view.offset + sum(map(operator.mul, index, view.strides)) for index in indices)
    cells = list(map(_reader(element), (view.base + size * position for position in positions)))
    return Contents(view.base, describe_buffer(view.sizes), 0, cells)


def _field_readers(declaration: obj.ClassOp) -> list[Callable[[int], Value]]:
    return [_reader(field.type) for field in declaration.all_fields()]


def _reader(type: Attribute) -> Callable[[int], Value]:
    """Returns a reader of one cell. It follows no pointer, since the cell may be undefined."""
    size = layout.size_of(type)
    if isa(type, IntegerType | IndexType):
        mask = integer_format(type).mask
        return lambda address: _bits(address, size) & mask
    if isinstance(type, AnyFloat):
        return lambda address: float_format(type).from_bits(_bits(address, size))
    if isa(type, MemRefType):
        rank = type.get_num_dims()
        return lambda address: _read_descriptor(rank, address)
    if isinstance(type, UnrankedMemRefType):
        return lambda address: (_bits(address), _bits(address + layout.WORD_BYTES))
    if type == obj.ref:
        return lambda address: _bits(address) or None
    return lambda address: None


def _read_descriptor(rank: int, address: int) -> _Descriptor:
    words = (_bits(address + index * layout.WORD_BYTES) for index in range(3 + 2 * rank))
    _, base, offset, *extents = map(INDEX.signed, words)
    return _Descriptor(base, offset, tuple(extents[:rank]), tuple(extents[rank:]))


def _bits(address: int, size: int = layout.WORD_BYTES) -> int:
    return int.from_bytes(ctypes.string_at(address, size), sys.byteorder)
