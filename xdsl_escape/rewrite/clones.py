"""Spells `bufferization.clone` as an allocation and a copy, which every pass knows."""

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import Operation
from xdsl.utils.hints import isa

from xdsl_escape.rewrite.builder import inserting_before
from xdsl_escape.rewrite.editing import give_results
from xdsl_escape.support.clones import fresh_type_of
from xdsl_escape.support.graphs import nested_ops
from xdsl_escape.support.xdsl_versions import dim_op

EMITTED = ("memref.alloc", "memref.cast", "memref.copy", "memref.dim")


def lower_clones(top: Operation) -> bool:
    """Returns whether there were any. One whose layout a new buffer cannot have stays."""
    clones = {op: type for op in nested_ops(top) if (type := fresh_type_of(op)) is not None}
    for op, type in clones.items():
        (source,), (result,) = op.operands, op.results
        assert isa(result.type, MemRefType)
        with inserting_before(op) as builder:
            axes = (axis for axis, size in enumerate(type.get_shape()) if size == DYNAMIC_INDEX)
            sizes = [builder.insert(dim_op(source, builder.index(axis))).result for axis in axes]
            new = builder.insert(memref.AllocOp(sizes, [], type)).memref
            new.name_hint = result.name_hint
            builder.insert(memref.CopyOp(source, new))
            if type != result.type:
                new = builder.insert(memref.CastOp.get(new, result.type)).dest
        give_results(op, [new])
    return bool(clones)
