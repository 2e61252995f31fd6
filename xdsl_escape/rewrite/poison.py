"""Keeps `ub.poison` out of a module that had no `ub` op, as its back end may not know the dialect.

    %x = ub.poison : f32                =>    %x = arith.constant 0.0 : f32
    %m = ub.poison : memref<?xf32>      =>    %m = memref.alloca(%c0) : memref<?xf32>

Any value refines poison. The passes work with poison, which is no object, until they are done.
"""

from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from functools import cache
from typing import cast

from xdsl.dialects import arith, llvm, memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerType,
    MemRefType,
    ModuleOp,
    NoneAttr,
    StridedLayoutAttr,
    VectorType,
)
from xdsl.ir import Attribute, Operation, OpResult, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.hints import isa

from xdsl_escape.analysis.calls.functions import may_run_a_body
from xdsl_escape.analysis.cfg.flow_graph import root_of
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.rewrite.builder import Builder, inserting
from xdsl_escape.rewrite.casted_constants import is_plain
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.constants import has_zero
from xdsl_escape.semantics.memref import frees_a_buffer
from xdsl_escape.support.graphs import nested_ops
from xdsl_escape.support.xdsl_versions import static_offset, ub


@contextmanager
def avoiding_poison(
    module: ModuleOp, is_barred: Callable[[Operation], bool] = lambda _: False
) -> Generator[None]:
    """Surrounds a pass. A poison stays if what would replace it needs a barred op."""
    had_ub = any(op.name.startswith("ub.") for op in nested_ops(module))
    slots = () if had_ub else (op for op in nested_ops(module) if type(op) is memref.AllocaOp)
    had_slots = set(map(root_of, slots))
    yield
    if had_ub:
        return
    analyses = Analyses(module)

    @cache
    def may_have_slots(root: Region) -> bool:
        """A function's first slot could turn a tail call from a jump back into a call."""
        if root in had_slots or (graph := analyses.graph_of(root)) is None:
            return True
        return not any(map(may_run_a_body, map(describe, analyses.frames.jumps(graph).calls)))

    poisons = {
        op: (root, _is_strided(op.result.type) and may_have_slots(root))
        for op in nested_ops(module)
        if type(op) is ub.PoisonOp and (root := root_of(op)) is not None
    }
    # With one buffer for all uses, MLIR's deallocation would take their holders for aliases.
    buffers = [op for op, (_, in_frame) in poisons.items() if in_frame]
    for op in buffers if buffers and not analyses.has(frees_a_buffer) else ():
        for use in list(op.result.uses)[1:]:
            Rewriter.insert_op(own := op.clone(), InsertPoint.before(op))
            use.operation.operands[use.index], poisons[own] = own.result, poisons[op]
    for op, (root, in_frame) in poisons.items():
        # A slot belongs in the entry block, and a constant may as well go there.
        with inserting(InsertPoint.at_start(root.blocks[0]), op.location) as builder:
            value = (_empty_buffer if in_frame else _zero)(builder, op.result.type)
            if value is None or any(map(is_barred, (*builder.ops, cast(OpResult, value).op))):
                while builder.ops:
                    builder.ops.pop().drop_all_references()
                continue
            op.result.replace_all_uses_with(value)
        Rewriter.erase_op(op)


def _zero(builder: Builder, type: Attribute) -> SSAValue | None:
    if has_zero(type):
        return builder.blank(type, zeroed=True)
    if isa(type, VectorType[IntegerType | IndexType | AnyFloat]) and is_plain(type.element_type):
        # xDSL cannot pack integers of over 64 bits.
        with suppress(NotImplementedError):
            zeros = bytes(len(type.element_type.pack((0,))) * type.element_count())
            constant = arith.ConstantOp(DenseIntOrFPElementsAttr(type, BytesAttr(zeros)))
            return builder.insert(constant).result
    if isinstance(type, llvm.LLVMPointerType | llvm.LLVMStructType | llvm.LLVMArrayType):
        return builder.insert(llvm.ZeroOp(result_types=[type])).res
    return None


def _is_strided(type: Attribute) -> bool:
    return isa(type, MemRefType) and isinstance(type.layout, NoneAttr | StridedLayoutAttr)


def _empty_buffer(builder: Builder, type: Attribute) -> SSAValue:
    """Returns a buffer of this type that takes no memory, and so must not be accessed."""
    assert isa(type, MemRefType)
    element, shape, space = type.element_type, type.get_shape(), type.memory_space
    if DYNAMIC_INDEX in shape and isinstance(type.layout, NoneAttr):
        zeros = [builder.index(0)] * shape.count(DYNAMIC_INDEX)
        slot = memref.AllocaOp.get(element, shape=shape, dynamic_sizes=zeros, memory_space=space)
        return builder.insert(slot).memref

    def or_zero(number: int | None) -> SSAValue | int:
        return builder.index(0) if number is None or number == DYNAMIC_INDEX else number

    slot = builder.insert(memref.AllocaOp.get(element, shape=[0], memory_space=space)).memref
    offsets, sizes = [or_zero(static_offset(type))], [*map(or_zero, shape)]
    strides = [*map(or_zero, type.get_strides() or ())]
    view = memref.ReinterpretCastOp.from_dynamic(slot, offsets, sizes, strides, type)
    return builder.insert(view).result
