"""Reads `bufferization.clone` by name, so that other modules need not import its dialect."""

from xdsl.dialects.builtin import MemRefType, NoneAttr, StridedLayoutAttr
from xdsl.ir import Operation
from xdsl.utils.hints import isa

from xdsl_escape.support.xdsl_versions import static_offset


def fresh_type_of(op: Operation) -> MemRefType | None:
    """Returns the type of the buffer that a clone allocates, if its result can be a cast of one."""
    if op.name != "bufferization.clone" or not isa(type := op.results[0].type, MemRefType):
        return None
    if not isinstance(type.layout, NoneAttr | StridedLayoutAttr):
        return None
    fresh = MemRefType(type.element_type, type.shape, memory_space=type.memory_space)
    strides = zip(type.get_strides() or (), fresh.get_strides() or (), strict=True)
    fits = static_offset(type) in (None, 0) and all(one in (None, own) for one, own in strides)
    return fresh if fits else None
