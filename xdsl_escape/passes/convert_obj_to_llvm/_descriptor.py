"""A ranked memref, taken apart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.hints import isa

from xdsl_escape.passes.convert_obj_to_llvm._context import Lowering
from xdsl_escape.passes.convert_obj_to_llvm.builder import LLVMBuilder
from xdsl_escape.passes.convert_obj_to_llvm.types import (
    Position,
    Unsupported,
    descriptor_type,
    lower_type,
)
from xdsl_escape.support.xdsl_versions import static_offset

ALLOCATED, ALIGNED, OFFSET, SIZES, STRIDES = range(5)
"""The members of a descriptor."""


@dataclass(frozen=True)
class Descriptor:
    allocated: SSAValue
    aligned: SSAValue
    offset: SSAValue
    sizes: Sequence[SSAValue]
    strides: Sequence[SSAValue]

    @classmethod
    def of(cls, b: Lowering, memref: SSAValue) -> Self:
        """Returns the memref's descriptor, with a constant for whatever its type says."""
        type, whole = ranked(memref.type), b[memref]

        def part(static: int | None, *position: int) -> SSAValue:
            if static is None or static == DYNAMIC_INDEX:
                return b.extract(whole, *position)
            return b.integer(static)

        return cls(
            b.extract(whole, ALLOCATED),
            b.extract(whole, ALIGNED),
            part(static_offset(type), OFFSET),
            [part(size, SIZES, axis) for axis, size in enumerate(type.get_shape())],
            [part(stride, STRIDES, axis) for axis, stride in enumerate(type.get_strides() or ())],
        )

    @classmethod
    def row_major(cls, b: LLVMBuilder, memory: SSAValue, sizes: Sequence[SSAValue]) -> Self:
        return cls(memory, memory, b.integer(0), sizes, nested_strides(b, sizes, b.integer(1)))

    def pack(self, b: LLVMBuilder) -> SSAValue:
        parts: list[tuple[Position, SSAValue]] = [
            ((ALLOCATED,), self.allocated),
            ((ALIGNED,), self.aligned),
            ((OFFSET,), self.offset),
        ]
        parts += (((SIZES, axis), size) for axis, size in enumerate(self.sizes))
        parts += (((STRIDES, axis), stride) for axis, stride in enumerate(self.strides))
        return b.pack(descriptor_type(len(self.sizes)), parts)

    def offset_of(self, b: LLVMBuilder, indices: Sequence[SSAValue]) -> SSAValue:
        offset = self.offset
        for index, stride in zip(indices, self.strides, strict=True):
            offset = b.add(offset, b.multiply(index, stride))
        return offset

    def address(
        self, b: LLVMBuilder, indices: Sequence[SSAValue], element_type: Attribute
    ) -> SSAValue:
        return b.advance(self.aligned, self.offset_of(b, indices), lower_type(element_type))


def ranked(type: Attribute) -> MemRefType:
    assert isa(type, MemRefType)
    return type


def mixed(b: Lowering, static: Sequence[int], dynamic: Sequence[SSAValue]) -> list[SSAValue]:
    """Returns a list of constants, with its gaps filled from operands of the source."""
    if static.count(DYNAMIC_INDEX) != len(dynamic):
        raise Unsupported("it needs one operand for each dynamic offset, size and stride")
    operands = iter(dynamic)
    return [b[next(operands)] if value == DYNAMIC_INDEX else b.integer(value) for value in static]


def nested_strides(
    b: LLVMBuilder, sizes: Sequence[SSAValue], innermost: SSAValue
) -> list[SSAValue]:
    strides = [innermost] if sizes else []
    for size in reversed(sizes[1:]):
        strides.append(b.multiply(strides[-1], size))
    return strides[::-1]


def product(b: LLVMBuilder, factors: Iterable[SSAValue]) -> SSAValue:
    result = b.integer(1)
    for factor in factors:
        result = b.multiply(result, factor)
    return result
