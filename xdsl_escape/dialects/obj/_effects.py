"""Memory effects that tell stock passes which unused ops they may drop."""

from collections.abc import Set as AbstractSet

from xdsl.dialects.arith import ConstantOp
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation
from xdsl.traits import EffectInstance, MemoryEffect, MemoryEffectKind
from xdsl.utils.hints import isa

from xdsl_escape.dialects.obj.failures import keeps_errors


class AllocatesResult(MemoryEffect):
    """The effect of a fresh result. Stock passes never merge or hoist it, but drop it if unused."""

    @classmethod
    def get_effects(cls, op: Operation) -> AbstractSet[EffectInstance]:
        return {EffectInstance(MemoryEffectKind.ALLOC, op.results[0])}


class MayFail(MemoryEffect):
    """The effect that keeps stock passes from deleting an unused op, and its error with it.

    An allocation that names no value is the one effect that keeps an op and holds up no other.
    """

    @classmethod
    def get_effects(cls, op: Operation) -> AbstractSet[EffectInstance]:
        source = op.operands[0].owner
        if isinstance(source, ConstantOp):
            is_safe = isa(source.value, IntegerAttr) and source.value.value.data >= 0
        else:
            is_new = isinstance(source, Operation) and source.get_trait(AllocatesResult) is not None
            is_safe = is_new and len(op.operands) == 1
        return (
            set() if is_safe or not keeps_errors(op) else {EffectInstance(MemoryEffectKind.ALLOC)}
        )
