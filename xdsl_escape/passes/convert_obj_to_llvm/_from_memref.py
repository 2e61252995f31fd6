"""Making, freeing and accessing buffers. As in MLIR, an access is not checked."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from math import prod

from xdsl.dialects import llvm, memref
from xdsl.dialects.builtin import IntegerAttr, MemRefType, NoneAttr, UnrankedMemRefType, i32
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.hints import isa

from xdsl_escape.passes.convert_obj_to_llvm._context import Lowering, Rules
from xdsl_escape.passes.convert_obj_to_llvm._descriptor import (
    ALLOCATED,
    Descriptor,
    mixed,
    product,
    ranked,
)
from xdsl_escape.passes.convert_obj_to_llvm.builder import constant_of
from xdsl_escape.passes.convert_obj_to_llvm.types import Unsupported, lower_type, ptr
from xdsl_escape.support.layout import WORD_BYTES, alignment_of, natural_alignment, size_of
from xdsl_escape.support.xdsl_versions import static_offset

rules = Rules()

_LARGEST_HOISTED_BYTES = 4096
"""A larger buffer is hoisted only out of a loop, since every activation pays for a slot."""

_TOO_MANY = 2**63 - 1


@rules.lowers(memref.AllocOp)
def lower_alloc(b: Lowering, op: memref.AllocOp) -> SSAValue:
    type = ranked(op.memref.type)
    sizes = _sizes(b, op)
    size = _saturating_product(b, [_span(b, type, sizes), b.integer(size_of(type.element_type))])
    b.count_allocation(size)

    alignment = _alignment(op)
    if alignment > WORD_BYTES:
        size = b.intrinsic("uadd.sat", size, b.integer(alignment))
    allocated = b.runtime_value("alloc_buffer", ptr, size, _scanned(b, op.memref))
    descriptor = _describe(b, type, allocated, sizes)
    if alignment > WORD_BYTES:
        negated = b.binary(llvm.SubOp, 0, b.value(llvm.PtrToIntOp(allocated)))
        padding = b.binary(llvm.URemOp, negated, alignment)
        descriptor = replace(descriptor, aligned=b.advance(allocated, padding))
    return descriptor.pack(b)


@rules.lowers(memref.AllocaOp)
def lower_alloca(b: Lowering, op: memref.AllocaOp) -> SSAValue:
    type = ranked(op.memref.type)
    sizes = _sizes(b, op)
    span, element_type = _span(b, type, sizes), lower_type(type.element_type)
    count = constant_of(span)
    if count is not None and _can_hoist(b, op, count * size_of(element_type)):
        memory = b.data_slot(llvm.LLVMArrayType(count, element_type), _alignment(op))
    else:
        memory = b.untyped(b.value(llvm.AllocaOp(span, element_type, _alignment(op))))
    return _describe(b, type, memory, sizes).pack(b)


def _can_hoist(b: Lowering, op: memref.AllocaOp, size: int) -> bool:
    """Returns whether one slot will do. In a loop, no earlier trip's buffer may be in use."""
    if op.parent_block() in b.loop_forest.innermost:
        return op in b.program.slots.single_allocas
    return size <= _LARGEST_HOISTED_BYTES


def _sizes(b: Lowering, op: memref.AllocOp | memref.AllocaOp) -> list[SSAValue]:
    for size in b.each(op.dynamic_sizes):
        b.check(partial(b.compare, "sge", size, 0), "negative length {}", size)
    return mixed(b, ranked(op.memref.type).get_shape(), op.dynamic_sizes)


def _alignment(op: memref.AllocOp | memref.AllocaOp) -> int:
    stated = max(WORD_BYTES, 0 if op.alignment is None else op.alignment.value.data)
    return max(_power_of_two(stated), natural_alignment(ranked(op.memref.type).element_type))


def _power_of_two(alignment: int) -> int:
    if alignment < 0 or alignment.bit_count() != 1:
        raise Unsupported(f"its alignment, {alignment}, is not a power of two")
    return alignment


def _static_layout(type: MemRefType) -> tuple[int, list[int]]:
    offset = static_offset(type)
    strides = [stride for stride in type.get_strides() or () if stride is not None and stride >= 0]
    if offset is None or offset < 0 or len(strides) != type.get_num_dims():
        raise Unsupported(f"the layout of {type} is dynamic or negative")
    return offset, strides


def _span(b: Lowering, type: MemRefType, sizes: Sequence[SSAValue]) -> SSAValue:
    """Returns how many elements the memory must have room for."""
    if isinstance(type.layout, NoneAttr):
        return _saturating_product(b, sizes)
    offset, strides = _static_layout(type)
    span = b.integer(offset + 1)
    for size, stride in zip(sizes, strides, strict=True):
        span = b.add(span, b.multiply(b.add(size, -1), stride))
    known = constant_of(span)
    return b.intrinsic("smax", span, b.integer(0)) if known is None else b.integer(max(known, 0))


def _describe(
    b: Lowering, type: MemRefType, memory: SSAValue, sizes: Sequence[SSAValue]
) -> Descriptor:
    if isinstance(type.layout, NoneAttr):
        return Descriptor.row_major(b, memory, sizes)
    offset, strides = _static_layout(type)
    return Descriptor(memory, memory, b.integer(offset), sizes, [b.integer(s) for s in strides])


def _saturating_product(b: Lowering, factors: Sequence[SSAValue]) -> SSAValue:
    """Returns a product that cannot wrap round, so that too large a size fails to be allocated."""
    constants = [value % 2**64 for factor in factors if (value := constant_of(factor)) is not None]
    result = b.integer(min(prod(constants), _TOO_MANY))
    for factor in (factor for factor in factors if constant_of(factor) is None):
        if constant_of(result) == 1:
            result = factor
        else:
            result = b.intrinsic("umul.fix.sat", result, factor, b.integer(0, i32))
    return result


def _scanned(b: Lowering, buffer: SSAValue) -> SSAValue:
    assert isa(buffer.type, MemRefType | UnrankedMemRefType)
    return b.integer(int(b.program.is_scanned(buffer.type.element_type)), i32)


@rules.lowers(memref.DeallocOp)
def lower_dealloc(b: Lowering, op: memref.DeallocOp) -> None:
    if isinstance(op.memref.type, UnrankedMemRefType):
        allocated = b.load(b.extract(b[op.memref], 1), ptr)
    else:
        allocated = b.extract(b[op.memref], ALLOCATED)
    b.runtime("free_buffer", allocated, _scanned(b, op.memref))


@rules.lowers(memref.GetGlobalOp)
def lower_get_global(b: Lowering, op: memref.GetGlobalOp) -> SSAValue:
    name, type = op.name_.string_value(), ranked(op.memref.type)
    declaration = b.symbols.declaration(name)
    if not isinstance(declaration, memref.GlobalOp) or declaration.type != type:
        raise Unsupported(f"{op.name_} is not a memref.global of type {type}")
    if not type.has_static_shape():
        raise Unsupported(f"a global needs a static shape, not {type}")
    memory = b.address_of(b.symbols.lowered(name))
    return Descriptor.row_major(b, memory, mixed(b, type.get_shape(), ())).pack(b)


def _cell(b: Lowering, op: memref.LoadOp | memref.StoreOp) -> SSAValue:
    element_type = ranked(op.memref.type).element_type
    return Descriptor.of(b, op.memref).address(b, b.each(op.indices), element_type)


def _access_alignment(op: memref.LoadOp | memref.StoreOp, type: Attribute) -> int:
    """Returns the alignment of an access. A larger one than the type's is only a promise."""
    stated = op.attributes.get("alignment")
    if not isa(stated, IntegerAttr):
        return alignment_of(type)
    return min(_power_of_two(stated.value.data), alignment_of(type))


@rules.lowers(memref.LoadOp)
def lower_load(b: Lowering, op: memref.LoadOp) -> SSAValue:
    type = lower_type(op.res.type)
    return b.value(llvm.LoadOp(_cell(b, op), type, _access_alignment(op, type)))


@rules.lowers(memref.StoreOp)
def lower_store(b: Lowering, op: memref.StoreOp) -> None:
    value = b[op.value]
    b.emit(llvm.StoreOp(value, _cell(b, op), _access_alignment(op, value.type)))


@rules.lowers(memref.CopyOp)
def lower_copy(b: Lowering, op: memref.CopyOp) -> None:
    source, target = (Descriptor.of(b, operand) for operand in op.operands)
    element_type = ranked(op.source.type).element_type
    if all(isinstance(ranked(type).layout, NoneAttr) for type in op.operand_types):
        size = b.multiply(product(b, source.sizes), size_of(element_type))
        b.move(source=source.aligned, target=target.aligned, size=size)
        return
    with ExitStack() as loops:
        indices = [loops.enter_context(b.repeat(size)) for size in source.sizes]
        element = b.load(source.address(b, indices, element_type), lower_type(element_type))
        b.store(element, target.address(b, indices, element_type))
