"""What each type becomes. A memref becomes the descriptor that MLIR uses."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager

from xdsl.dialects import llvm
from xdsl.dialects.builtin import (
    ArrayAttr,
    ComplexType,
    Float16Type,
    Float32Type,
    Float64Type,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    UnrankedMemRefType,
    VectorType,
    i64,
)
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from xdsl_escape.dialects import obj
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.layout import WORD_BYTES, member_offsets, size_of
from xdsl_escape.support.messages import op_name

ptr = llvm.LLVMPointerType()

_FIRST_SEGMENT_SPACE = 256
"""On x86-64, a pointer into a space from here up is not a plain address. Those below are alike."""

Position = tuple[int, ...]
"""The way to one member of a nest of structs and arrays."""


class Unsupported(Exception):
    """Why something cannot be lowered."""


@contextmanager
def blaming(op: Operation) -> Generator[None]:
    try:
        yield
    except Unsupported as reason:
        name = op_name(op)
        raise UserError(f"cannot lower {name}: {reason}", op) from None


def struct(*members: Attribute) -> llvm.LLVMStructType:
    return llvm.LLVMStructType.from_type_list(members)


def descriptor_type(rank: int) -> llvm.LLVMStructType:
    """Returns a struct of the allocated and aligned pointers, the offset, sizes and strides."""
    extents = [llvm.LLVMArrayType(rank, i64)] * 2 if rank else []
    return struct(ptr, ptr, i64, *extents)


def lower_type(type: Attribute) -> Attribute:
    if isinstance(type, IndexType):
        return i64
    if isinstance(type, IntegerType) and type.bitwidth > 0:
        return IntegerType(type.bitwidth)
    if isinstance(type, Float16Type | Float32Type | Float64Type | llvm.LLVMPointerType):
        return type
    if isinstance(type, obj.RefType | obj.ZoneType):
        return ptr
    space = type.memory_space if isa(type, MemRefType | UnrankedMemRefType) else None
    if isa(space, IntegerAttr) and space.value.data >= _FIRST_SEGMENT_SPACE:
        raise Unsupported(f"the memory space {space.value.data} is not supported")
    if isa(type, MemRefType) and type.get_strides() is not None:
        return descriptor_type(type.get_num_dims())
    if isinstance(type, UnrankedMemRefType):
        return struct(i64, ptr)
    if isa(type, VectorType) and type.get_num_dims() == 1 and not type.get_num_scalable_dims():
        return VectorType(lower_type(type.element_type), type.shape)
    if isa(type, ComplexType):
        return struct(*[lower_type(type.element_type)] * 2)
    if isinstance(type, llvm.LLVMArrayType):
        return llvm.LLVMArrayType(type.size, lower_type(type.type))
    if isinstance(type, llvm.LLVMStructType):
        return llvm.LLVMStructType(type.struct_name, ArrayAttr(map(lower_type, type.types)))
    raise Unsupported(f"the type {type} is not supported")


def lower_results(types: Sequence[Attribute]) -> Attribute | None:
    """Returns the one result type of a function with these results, or None."""
    lowered = [lower_type(type) for type in types]
    if len(lowered) > 1:
        return struct(*lowered)
    return lowered[0] if lowered else None


def parameter_parts(type: Attribute) -> list[tuple[Position, Attribute]]:
    """Returns the parameters that stand for one of this type. A memref goes word by word."""
    lowered = lower_type(type)
    if isinstance(type, MemRefType | UnrankedMemRefType):
        return list(_leaves(lowered, ()))
    return [((), lowered)]


def lower_parameters(types: Sequence[Attribute]) -> list[Attribute]:
    return [part for type in types for _, part in parameter_parts(type)]


def members_of(type: Attribute) -> Sequence[Attribute]:
    if isinstance(type, llvm.LLVMArrayType):
        return [type.type] * type.size.data
    return type.types.data if isinstance(type, llvm.LLVMStructType) else ()


def _leaves(type: Attribute, position: Position) -> Iterator[tuple[Position, Attribute]]:
    if not (members := members_of(type)):
        yield position, type
    for index, member in enumerate(members):
        yield from _leaves(member, (*position, index))


def holds_references(type: Attribute) -> bool:
    """Returns whether the collector must scan memory that holds this type."""
    return next(reference_offsets(type), None) is not None


def reference_offsets(type: Attribute) -> Iterator[int]:
    """Yields the offset of each word of the type that may point into the collected heap.

    A ranked memref has none: the collector neither frees its memory nor needs to be led there. The
    descriptor of an unranked one may be on that heap, and so is a zone.
    """
    if isinstance(type, obj.RefType | obj.ZoneType | llvm.LLVMPointerType):
        yield 0
    elif isinstance(type, UnrankedMemRefType):
        yield WORD_BYTES
    elif isinstance(type, llvm.LLVMArrayType) and (inner := [*reference_offsets(type.type)]):
        stride = size_of(type.type)
        yield from (index * stride + offset for index in range(type.size.data) for offset in inner)
    elif isinstance(type, llvm.LLVMStructType):
        for start, member in zip(member_offsets(type), type.types, strict=True):
            yield from (start + offset for offset in reference_offsets(member))


def width_of(type: Attribute) -> int:
    assert isinstance(type, IntegerType | Float16Type | Float32Type | Float64Type)
    return type.bitwidth
