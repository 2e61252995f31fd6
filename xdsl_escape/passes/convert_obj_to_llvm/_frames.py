"""Which `memref.alloca` ops can become one slot at the start of their function.

An alloca gives a fresh buffer each time that it runs, so here the two buffers differ:

    scf.for ... iter_args(%previous = %first) {
      %current = memref.alloca() : memref<i64>
      scf.yield %current
    }

That can be told only if a buffer is kept: stored, returned, or passed to a block or to unknown
code. Otherwise every use sees the newest one, because the alloca dominates it.
"""

from collections import defaultdict
from collections.abc import Sequence

from xdsl.dialects import func, llvm, memref, scf
from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

_ACCESSES = (memref.LoadOp, memref.CopyOp, memref.DimOp, memref.RankOp)
_VIEWS = (
    memref.AssumeAlignmentOp,
    memref.CastOp,
    memref.CollapseShapeOp,
    memref.ExpandShapeOp,
    memref.ExtractStridedMetaDataOp,
    memref.MemorySpaceCastOp,
    memref.ReinterpretCastOp,
    memref.SubviewOp,
    memref.ViewOp,
)


def kept_buffers(functions: Sequence[func.FuncOp], ops: Sequence[Operation]) -> set[SSAValue]:
    """The memrefs that may be kept, themselves or through a view or a callee."""
    bodies = {op.sym_name.data: op.body.blocks[0] for op in functions if not op.is_declaration}
    sources = defaultdict[SSAValue, list[SSAValue]](list)
    pending: list[SSAValue] = []
    for op in ops:
        for index, operand in enumerate(op.operands):
            if not isinstance(operand.type, MemRefType | UnrankedMemRefType):
                continue
            if isinstance(op, _VIEWS):
                sources[op.results[0]].append(operand)
            elif isinstance(op, func.CallOp) and op.callee.string_value() in bodies:
                sources[bodies[op.callee.string_value()].args[index]].append(operand)
            elif not (isinstance(op, _ACCESSES) or (isinstance(op, memref.StoreOp) and index > 0)):
                pending.append(operand)

    kept: set[SSAValue] = set()
    while pending:
        if (value := pending.pop()) not in kept:
            kept.add(value)
            pending += sources[value]
    return kept


def open_alloca_scope(op: memref.AllocaScopeOp) -> None:
    """Makes it an `scf.execute_region` between a save and a restore of the stack pointer."""
    for block in op.scope.blocks:
        if isinstance(end := block.last_op, memref.AllocaScopeReturnOp):
            Rewriter.replace_op(end, scf.YieldOp(*end.operands))
    save = llvm.StackSaveOp()
    region = scf.ExecuteRegionOp(op.result_types, op.detach_region(0))
    Rewriter.replace_op(op, [save, region, llvm.StackRestoreOp(save)], region.results)
