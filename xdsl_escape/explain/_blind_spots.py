"""Warns of the allocations that no pass looks at, so that a short report does not mislead."""

from collections import defaultdict

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Operation
from xdsl.traits import MemoryEffectKind, get_effects

from xdsl_escape.dialects.obj.symbols import lookup
from xdsl_escape.semantics import describe
from xdsl_escape.support.clones import fresh_type_of
from xdsl_escape.support.errors import position_of
from xdsl_escape.support.graphs import nested_ops
from xdsl_escape.support.messages import op_name

# xDSL gives these no effects, or does not have them.
_ALLOCATING_OPS = frozenset(
    {"llvm.alloca", "memref.alloc", "memref.alloca", "memref.realloc", "gpu.alloc", "tensor.empty"}
    | {"bufferization.alloc_tensor", "bufferization.clone", "fir.alloca", "fir.allocmem"}
)
_ALLOCATORS = frozenset(
    {"malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign", "strdup", "strndup"}
    | {"GC_malloc", "GC_malloc_atomic", "_Znwm", "_Znam"}
)


def blind_spots(module: ModuleOp) -> tuple[str, ...]:
    """Returns one warning for each such way of allocating, with the place of its first use."""
    found = defaultdict[str, list[Operation]](list)
    for op in nested_ops(module):
        if (way := _way_of_allocating(op)) is not None:
            found[way].append(op)
    return tuple(_warning(way, ops) for way, ops in found.items())


def _way_of_allocating(op: Operation) -> str | None:
    callee = op.get_attr_or_prop("callee")
    if isinstance(callee, SymbolRefAttr) and callee.string_value() in _ALLOCATORS:
        function = lookup(op, callee.string_value())
        is_own = function is not None and any(region.first_block for region in function.regions)
        return None if is_own else str(callee)
    if op.regions or op.dialect_name() == "obj" or describe(op) is not None:
        return None
    if fresh_type_of(op) is not None:
        return None
    allocates = any(effect.kind is MemoryEffectKind.ALLOC for effect in get_effects(op) or ())
    return op_name(op) if allocates or op_name(op) in _ALLOCATING_OPS else None


def _warning(way: str, ops: list[Operation]) -> str:
    places = "1 place" if len(ops) == 1 else f"{len(ops):,} places"
    if (position := position_of(ops[0])) is not None:
        places += f", {'' if len(ops) == 1 else 'the first '}at {position}"
    return f"the module also allocates with {way}, which the passes do not look at: {places}"
