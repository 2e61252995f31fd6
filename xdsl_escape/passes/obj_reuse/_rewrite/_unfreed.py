"""Reuses a buffer that nothing frees. No free is added, so a deallocation pass can still follow."""

from collections.abc import Sequence

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import SSAValue

from xdsl_escape.dialects.obj.internal import REFILL
from xdsl_escape.passes._placement.sure_allocations import SureAllocation
from xdsl_escape.passes.obj_reuse._plan import Reuse
from xdsl_escape.passes.obj_reuse._rewrite._buffers import Spare
from xdsl_escape.rewrite.builder import Builder
from xdsl_escape.rewrite.editor import FunctionEditor
from xdsl_escape.support.attributes import is_unsigned


def reuse_unfreed(editor: FunctionEditor, reuse: Reuse) -> SSAValue:
    """Returns what stands for the new buffer."""
    if reuse.hoisted is not None:
        return _hoist(editor, reuse, reuse.hoisted)
    spares = [Spare(editor, reuse) for _ in range(len(reuse.earlier) + 1)]

    def first_free(builder: Builder, spare: Spare, *others: Spare) -> list[SSAValue]:
        def take(builder: Builder) -> list[SSAValue]:
            new = spare.take(builder)
            spare.is_there.set(builder, builder.boolean(True))
            return [new]

        if not others:
            return take(builder)
        (is_busy,) = builder.choose(
            spare.is_there.get(builder),
            lambda there: [_is_among(there, spare.buffer.get(there), reuse.earlier)],
            lambda missing: [missing.boolean(False)],
        )
        return [*builder.choose(is_busy, lambda busy: first_free(busy, *others), take)]

    with editor.before(reuse.site.op) as builder:
        (new,) = first_free(builder, *spares)
    for op in reuse.escapes:
        with editor.before(op) as builder:
            for spare in spares:
                spare.is_there.clear(builder)
    return new


def _hoist(editor: FunctionEditor, reuse: Reuse, allocation: SureAllocation) -> SSAValue:
    loop = allocation.op.parent_op()
    assert isinstance(loop, scf.ForOp)

    def allocate(builder: Builder) -> Sequence[SSAValue]:
        new = allocation.copy(builder, {})
        new.attributes[REFILL] = UnitAttr()
        return new.results

    # Each trip takes the first that is free, so trip n needs no more than n of them.
    with editor.before(loop) as builder:
        blank, buffers = builder.blank(allocation.op.memref.type, zeroed=False), list[SSAValue]()
        is_needed = builder.compare(loop.lb, "ult" if is_unsigned(loop) else "slt", loop.ub)
        left = builder.insert(arith.SubiOp(loop.ub, loop.lb)).result
        for _ in range(len(reuse.earlier) + 1):
            # Were the last one yielded here, MLIR's deallocation could not tell the two apart.
            (buffer,) = builder.choose(is_needed, allocate, lambda _: [blank])
            buffers.append(builder.select(is_needed, buffer, buffers[-1]) if buffers else buffer)
            is_needed = builder.both(is_needed, builder.compare(left, "ugt", loop.step))
            left = builder.insert(arith.SubiOp(left, loop.step)).result
    with editor.before(allocation.op) as builder:
        new = buffers[-1]
        for buffer in reversed(buffers[:-1]):
            new = builder.select(_is_among(builder, buffer, reuse.earlier), new, buffer)
    return new


def _is_among(builder: Builder, buffer: SSAValue, others: Sequence[SSAValue]) -> SSAValue:
    address = builder.address(buffer)
    return builder.any_of(builder.compare(address, "eq", builder.address(one)) for one in others)
