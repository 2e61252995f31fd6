"""Class flow that is written in the IR, for a module that is only a part of its program.

    builtin.module attributes {obj.pinned_flow} {
      %s = obj.load_global @shape : !obj.ref {obj.read_only}
      obj.invoke "area"(%s) {obj.receivers = #builtin.int<12>}       a mask of the hierarchy's bits

The flow of such a module alone would be wrong. So the passes find none, and take these marks from
whoever has seen the whole program, and will know when they stop being true.
"""

from collections.abc import Iterable

from xdsl.dialects.builtin import IntAttr, ModuleOp, UnitAttr
from xdsl.ir import Operation, OpResult

from xdsl_escape.analysis.calls.targets import UNKNOWN_CLASS

_PINNED, _RECEIVERS, _READ_ONLY = "obj.pinned_flow", "obj.receivers", "obj.read_only"
_UNPAIRED, _CHANGING = "obj.unpaired_unlocks", "obj.may_change"


def pin_flow(module: ModuleOp, *, pairs_locks: bool) -> None:
    """With `pairs_locks`, no function of the program lets go of a lock that it has not taken."""
    module.attributes[_PINNED] = UnitAttr()
    if not pairs_locks:
        module.attributes[_UNPAIRED] = UnitAttr()


def may_any_call_unlock(module: ModuleOp) -> bool:
    """Returns whether a callee that is elsewhere, or yet to come, may let go of a caller's lock."""
    return _UNPAIRED in module.attributes


def has_pinned_flow(module: ModuleOp) -> bool:
    return _PINNED in module.attributes


def mark_changing(function: Operation) -> None:
    function.attributes[_CHANGING] = UnitAttr()


def may_change(function: Operation) -> bool:
    """Returns whether a call may come to run other code, of which only the summary is the same."""
    return _CHANGING in function.attributes


def pin_receivers(invoke: Operation, classes: int) -> None:
    invoke.attributes[_RECEIVERS] = IntAttr(classes)


def pinned_receivers(invoke: Operation) -> int:
    """Returns the classes of the receiver, which are unknown if the invoke has no mark."""
    mark = invoke.attributes.get(_RECEIVERS)
    return mark.data if isinstance(mark, IntAttr) else UNKNOWN_CLASS  # pyright: ignore[reportUnknownMemberType, reportUnknownVariableType]


def pin_read_only(op: Operation) -> None:
    op.attributes[_READ_ONLY] = UnitAttr()


def pinned_read_only(ops: Iterable[Operation]) -> set[OpResult]:
    return {result for op in ops if _READ_ONLY in op.attributes for result in op.results}
