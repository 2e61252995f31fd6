"""Marks each place where an address at a run-time offset is derived from a reference.

    %first = llvm.getelementptr %array[16] {obj_anchor}
    %cell = llvm.getelementptr %first[%index]

LLVM may compute such an address in steps that leave the object, so a collector must be able to see
the reference itself. An address at a constant offset stays inside, and a memref is never collected.
"""

from collections.abc import Mapping

from xdsl.dialects import llvm
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import SSAValue

from xdsl_escape.dialects import obj
from xdsl_escape.passes.convert_obj_to_llvm.builder import constant_of
from xdsl_escape.support.graphs import post_order

ANCHOR = "obj_anchor"
"""The attribute of a `getelementptr` whose base must stay visible while its result is in use."""


def mark_derived_pointers(lowered: Mapping[SSAValue, SSAValue]) -> None:
    """Marks them in one function, given what each value of its source has become."""
    references = {new for old, new in lowered.items() if old.type == obj.ref and not _is_slot(new)}
    for first in (step for reference in references for step in _offsets_from(reference)):
        steps = post_order([first], lambda step: _offsets_from(step.result))
        if any(constant_of(index) is None for step in steps for index in step.ssa_indices):
            first.attributes[ANCHOR] = UnitAttr()


def _offsets_from(pointer: SSAValue) -> list[llvm.GEPOp]:
    return [use.operation for use in pointer.uses if isinstance(use.operation, llvm.GEPOp)]


def _is_slot(pointer: SSAValue) -> bool:
    cast = pointer.owner
    return isinstance(cast, llvm.BitcastOp) and isinstance(cast.arg.owner, llvm.AllocaOp)
