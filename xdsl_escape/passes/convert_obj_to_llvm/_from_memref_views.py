"""Ops that read a memref's descriptor or derive another from it, and touch no element."""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.dialects import llvm, memref
from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from xdsl_escape.passes.convert_obj_to_llvm._context import Lowering, Rules
from xdsl_escape.passes.convert_obj_to_llvm._descriptor import (
    ALIGNED,
    ALLOCATED,
    SIZES,
    Descriptor,
    mixed,
    nested_strides,
    ranked,
)
from xdsl_escape.passes.convert_obj_to_llvm._unranked import erase_rank, is_unranked
from xdsl_escape.passes.convert_obj_to_llvm.builder import constant_of
from xdsl_escape.passes.convert_obj_to_llvm.types import Unsupported, lower_type, ptr
from xdsl_escape.support.xdsl_versions import op_class

rules = Rules()


def _pointer(b: Lowering, buffer: SSAValue, which: int) -> SSAValue:
    """Returns the allocated or the aligned pointer of a memref."""
    if is_unranked(buffer):
        return b.load(b.advance(b.extract(b[buffer], 1), which, ptr), ptr)
    return b.extract(b[buffer], which)


@rules.lowers(memref.CastOp, memref.MemorySpaceCastOp, op_class(memref, "AssumeAlignmentOp"))
def lower_cast(b: Lowering, op: memref.CastOp) -> SSAValue:
    (source,), (result,) = op.operands, op.results
    value, type = b[source], lower_type(result.type)
    if is_unranked(result) and not is_unranked(source):
        return erase_rank(b, result, value, ranked(source.type).get_num_dims())
    if is_unranked(source) and not is_unranked(result):
        return b.load(b.extract(value, 1), type)
    return value


@rules.lowers(memref.RankOp)
def lower_rank(b: Lowering, op: memref.RankOp) -> SSAValue:
    return b.integer(ranked(op.source.type).get_num_dims())


@rules.lowers(memref.DimOp)
def lower_dim(b: Lowering, op: memref.DimOp) -> SSAValue:
    axis = b[op.index]
    if is_unranked(op.source):
        return b.load(b.advance(b.extract(b[op.source], 1), b.add(axis, SIZES), i64), i64)
    sizes = Descriptor.of(b, op.source).sizes
    if (known := constant_of(axis)) is not None and 0 <= known < len(sizes):
        return sizes[known]
    b.check(
        lambda: b.compare("ult", axis, len(sizes)),
        "dimension {} is out of range for rank {}",
        axis,
        len(sizes),
    )
    result = b.integer(0)
    for index, size in enumerate(sizes):
        result = b.select(b.compare("eq", axis, index), size, result)
    return result


@rules.lowers(memref.ExtractAlignedPointerAsIndexOp)
def lower_address(b: Lowering, op: memref.ExtractAlignedPointerAsIndexOp) -> SSAValue:
    return b.value(llvm.PtrToIntOp(_pointer(b, op.source, ALIGNED)))


@rules.lowers(memref.ExtractStridedMetaDataOp)
def lower_metadata(b: Lowering, op: memref.ExtractStridedMetaDataOp) -> Sequence[SSAValue]:
    source = Descriptor.of(b, op.source)
    base = replace(source, offset=b.integer(0), sizes=(), strides=())
    return base.pack(b), source.offset, *source.sizes, *source.strides


def _geometry(b: Lowering, op: memref.ReinterpretCastOp | memref.SubviewOp) -> list[list[SSAValue]]:
    return [
        mixed(b, op.static_offsets.get_values(), op.offsets),
        mixed(b, op.static_sizes.get_values(), op.sizes),
        mixed(b, op.static_strides.get_values(), op.strides),
    ]


@rules.lowers(memref.ReinterpretCastOp)
def lower_reinterpret_cast(b: Lowering, op: memref.ReinterpretCastOp) -> SSAValue:
    (offset,), sizes, strides = _geometry(b, op)
    allocated, aligned = (_pointer(b, op.source, which) for which in (ALLOCATED, ALIGNED))
    return Descriptor(allocated, aligned, offset, sizes, strides).pack(b)


@rules.lowers(memref.SubviewOp)
def lower_subview(b: Lowering, op: memref.SubviewOp) -> SSAValue:
    source = Descriptor.of(b, op.source)
    offsets, sizes, steps = _geometry(b, op)
    if not len(offsets) == len(sizes) == len(steps) == len(source.sizes):
        raise Unsupported("it needs an offset, a size and a stride for each dimension")
    type = ranked(op.result.type)
    axes = _remaining_axes(op.static_sizes.get_values(), type.get_shape())
    return replace(
        source,
        offset=source.offset_of(b, offsets),
        sizes=[sizes[axis] for axis in axes],
        strides=[
            b.multiply(source.strides[axis], steps[axis]) if stated is None else b.integer(stated)
            for axis, stated in zip(axes, type.get_strides() or (), strict=True)
        ],
    ).pack(b)


def _remaining_axes(sizes: Sequence[int], shape: Sequence[int]) -> list[int]:
    """Returns the axes that a subview keeps. It may drop those of size 1."""
    axes: list[int] = []
    for axis, size in enumerate(sizes):
        is_needed = len(sizes) - axis <= len(shape) - len(axes)
        if size != 1 or is_needed or shape[len(axes) : len(axes) + 1] == (1,):
            axes.append(axis)
    if len(axes) != len(shape):
        raise Unsupported("its sizes do not match the shape of its result")
    return axes


@rules.lowers(memref.ViewOp)
def lower_view(b: Lowering, op: memref.ViewOp) -> SSAValue:
    source = Descriptor.of(b, op.source)
    start = b.advance(source.aligned, b[op.byte_shift])
    view = Descriptor.row_major(b, start, mixed(b, op.result.type.get_shape(), op.sizes))
    return replace(view, allocated=source.allocated).pack(b)


def _groups(op: memref.CollapseShapeOp | memref.ExpandShapeOp) -> list[list[int]]:
    """Returns the groups of axes, which xDSL does not verify. A memref of rank 0 has none."""
    ranks = [ranked(value.type).get_num_dims() for value in (op.src, op.result)]
    narrow, wide = ranks if isinstance(op, memref.ExpandShapeOp) else reversed(ranks)
    groups = [[axis.value.data for axis in group] for group in op.reassociation]
    axes = [axis for group in groups for axis in group]
    if len(groups) != narrow or (groups and not (all(groups) and axes == list(range(wide)))):
        raise Unsupported(f"the groups {groups} do not divide {wide} dimensions into {narrow}")
    return groups


@rules.lowers(memref.CollapseShapeOp)
def lower_collapse_shape(b: Lowering, op: memref.CollapseShapeOp) -> SSAValue:
    source = Descriptor.of(b, op.src)
    sizes: list[SSAValue] = []
    strides: list[SSAValue] = []
    for *outer, innermost in _groups(op):
        size, stride = source.sizes[innermost], source.strides[innermost]
        for axis in reversed(outer):
            # The stride of an axis of size 1 means nothing.
            stride = b.select(b.compare("eq", size, 1), source.strides[axis], stride)
            size = b.multiply(size, source.sizes[axis])
        sizes.append(size)
        strides.append(stride)
    return replace(source, sizes=sizes, strides=strides).pack(b)


@rules.lowers(memref.ExpandShapeOp)
def lower_expand_shape(b: Lowering, op: memref.ExpandShapeOp) -> SSAValue:
    source = Descriptor.of(b, op.src)
    sizes = mixed(b, op.static_output_shape.get_values(), op.output_shape)
    strides = [b.integer(1)] * len(sizes)
    for group, stride in zip(_groups(op), source.strides, strict=True):
        first, end = group[0], group[-1] + 1
        strides[first:end] = nested_strides(b, sizes[first:end], stride)
    return replace(source, sizes=sizes, strides=strides).pack(b)
