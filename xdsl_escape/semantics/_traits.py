"""Believes the memory effects that an op declares, where they rule out that it keeps a buffer.

| the op declares | it is taken to |
| --- | --- |
| reads and writes that each name one of its buffers | do just those |
| a read that names nothing | read any memory too |
| a write that names nothing, or no effect at all | keep its buffers, or give their addresses |

The last row is what `memref.dma_start` and `ptr.to_ptr` declare.
"""

from collections.abc import Callable

from xdsl.dialects.builtin import IndexType, IntegerType, MemRefType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import IsTerminator, MemoryEffect, MemoryEffectKind, NoMemoryEffect, get_effects
from xdsl.utils.hints import isa

from xdsl_escape.semantics.memref import is_number, touches
from xdsl_escape.semantics.registry import is_reference, register_guess
from xdsl_escape.semantics.vocabulary import Touches

_ADDRESS_BITS = 64


def _as_declared(op: Operation) -> Touches | None:
    buffers = [operand for operand in op.operands if is_reference(operand.type)]
    if not buffers or op.regions or not (effects := get_effects(op)):
        return None
    if not all(_is_no_address(type, buffers) for type in op.result_types):
        return None
    for effect in effects:
        is_own_write = effect.kind is MemoryEffectKind.WRITE and effect.value in buffers
        if effect.kind is not MemoryEffectKind.READ and not is_own_write:
            return None
    targets = {effect.value for effect in effects if effect.kind is MemoryEffectKind.WRITE}
    reads_more = any(effect.value not in buffers for effect in effects)
    written = [buffer for buffer in buffers if buffer in targets]
    return touches(buffers, written, () if reads_more else None)


def _is_no_address(result: Attribute, buffers: list[SSAValue]) -> bool:
    """Returns whether a result is an element, or a number that has no room for an address."""
    if any(isa(one.type, MemRefType) and one.type.element_type == result for one in buffers):
        return True
    is_wide = isa(result, IntegerType) and result.bitwidth >= _ADDRESS_BITS
    return is_number(result) and not (is_wide or isinstance(result, IndexType))


def _guess(op_class: type[Operation]) -> Callable[[Operation], Touches | None] | None:
    traits = op_class.get_traits_of_type(MemoryEffect)
    has_effects = any(not isinstance(trait, NoMemoryEffect) for trait in traits)
    return _as_declared if has_effects and not op_class.has_trait(IsTerminator) else None


register_guess(_guess)
