"""How objects, arrays and buffers lie in memory on a 64-bit target.

    object:  type id (4) | lock word (4) | fields, inherited ones first
    array:   type id (4) | lock word (4) | length (8) | elements

In a module that asks for identity hashes, the high bits of the type id hold one: see `identity`.

Both engines count bytes with these functions, so they answer for every type: one that cannot be
lowered takes a word.
"""

from collections.abc import Iterable
from math import prod

from xdsl.dialects import llvm
from xdsl.dialects.builtin import (
    AnyFloat,
    ComplexType,
    DenseIntOrFPElementsAttr,
    IntegerType,
    MemRefType,
    UnrankedMemRefType,
    VectorType,
)
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from xdsl_escape.dialects.obj import ClassOp

WORD_BYTES = 8
LOCK_OFFSET = 4
HEADER_BYTES = 8
LENGTH_OFFSET = HEADER_BYTES
ELEMENTS_OFFSET = LENGTH_OFFSET + WORD_BYTES


def object_bytes(class_op: ClassOp) -> int:
    return _round_up(_field_layout(class_op)[1], WORD_BYTES)


def array_bytes(element_type: Attribute, length: int) -> int:
    return _round_up(ELEMENTS_OFFSET + length * size_of(element_type), WORD_BYTES)


def buffer_bytes(element_type: Attribute, count: int) -> int:
    return count * size_of(element_type)


def field_offsets(class_op: ClassOp) -> list[int]:
    """Returns where each of `class_op.all_fields()` starts."""
    return _field_layout(class_op)[0]


def member_offsets(type: llvm.LLVMStructType) -> list[int]:
    """Returns where each member of the struct starts."""
    return _pack(map(_measure, type.types), 0)[0]


def size_of(type: Attribute) -> int:
    """Returns the distance between two neighbours of this type."""
    return _measure(type)[0]


def alignment_of(type: Attribute) -> int:
    """Returns the alignment that an access may assume, which is at most an object's: a word."""
    return min(_measure(type)[1], WORD_BYTES)


def natural_alignment(type: Attribute) -> int:
    """Returns the alignment that C assumes of a pointer to this type."""
    return _measure(type)[1]


def splat_element(values: DenseIntOrFPElementsAttr) -> bytes | None:
    """Returns the bytes of an element if all are alike, without making an object of each."""
    if not (count := len(values)):
        return None
    data = values.data.data
    element = data[: len(data) // count]
    return element if data.startswith(memoryview(data)[len(element) :]) else None


def _field_layout(class_op: ClassOp) -> tuple[list[int], int]:
    fields = class_op.all_fields()
    return _pack(
        ((size_of(field.type), alignment_of(field.type)) for field in fields), HEADER_BYTES
    )


def _measure(type: Attribute) -> tuple[int, int]:
    """Returns the size and alignment that LLVM gives to the lowered type."""
    if isinstance(type, IntegerType | AnyFloat):
        size = _round_up(type.bitwidth, 8) // 8
        alignment = min(_power_of_two(size), 16)
        return _round_up(size, alignment), alignment
    if isa(type, MemRefType):
        return (3 + 2 * type.get_num_dims()) * WORD_BYTES, WORD_BYTES
    if isinstance(type, UnrankedMemRefType):
        return 2 * WORD_BYTES, WORD_BYTES
    if isa(type, VectorType):
        lane = type.element_type
        bits = lane.bitwidth if isinstance(lane, IntegerType | AnyFloat) else 8 * WORD_BYTES
        size = _power_of_two(_round_up(prod(type.get_shape()) * bits, 8) // 8)
        return size, size
    if isa(type, ComplexType):
        size, alignment = _measure(type.element_type)
        return 2 * size, alignment
    if isinstance(type, llvm.LLVMArrayType):
        size, alignment = _measure(type.type)
        return type.size.data * size, alignment
    if isinstance(type, llvm.LLVMStructType):
        members = [_measure(member) for member in type.types]
        alignment = max((alignment for _, alignment in members), default=1)
        return _round_up(_pack(members, 0)[1], alignment), alignment
    return WORD_BYTES, WORD_BYTES


def _pack(members: Iterable[tuple[int, int]], start: int) -> tuple[list[int], int]:
    """Returns the offset of each member of a size and alignment, and where the last one ends."""
    offsets: list[int] = []
    end = start
    for size, alignment in members:
        offsets.append(_round_up(end, alignment))
        end = offsets[-1] + size
    return offsets, end


def _round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def _power_of_two(at_least: int) -> int:
    return 1 << max(at_least - 1, 0).bit_length()
