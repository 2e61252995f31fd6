"""Finds the arguments that a callee rarely keeps, and that it could build itself when it does.

    %p = obj.materialize @Point(%x, %y)                 func.call @visit.flat(%x, %y)
    func.call @visit(%p)                          =>
    // in @visit: scf.if %rare { "keep"(%p) }           scf.if %rare { %p = obj.materialize ... }

The call *consumes* such an object: the caller has only filled it, and never names it again. So the
callee's copy is the only one, whatever it does with it. This is what inlining would gain, for a
callee that is recursive or too large.
"""

from typing import NamedTuple

from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.escape.survival import survival
from xdsl_escape.analysis.points_to.call_sites import CallSite
from xdsl_escape.analysis.points_to.nodes import argument
from xdsl_escape.analysis.points_to.sets import ObjectSet
from xdsl_escape.passes.obj_flatten_calls._plan.conventions import Case, Layout
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.semantics.vocabulary import Allocates, Calls, Placement, Writes


class Making(NamedTuple):
    """How the caller makes an object that it hands to a call."""

    site: Operation
    shape: Shape
    stores: list[Operation]
    contents: list[SSAValue | None]
    """What each cell holds at the call, or None if it is fresh."""


def making_of(value: SSAValue, call: Operation) -> Making | None:
    """Returns None unless the value is a new object, used only by stores just before the call."""
    if not isinstance(value, OpResult) or not isinstance(made := describe(value.op), Allocates):
        return None
    if (shape := made.shape) is None or shape.indexed or made.placement is not Placement.HEAP:
        return None
    users = [use.operation for use in value.uses]
    pending = set(users) - {call}
    if len(users) != len(pending) + 1 or any(op.parent is not call.parent for op in pending):
        return None
    making = Making(value.op, shape, [], list(made.contents or [None] * shape.size))
    op, writes = call, list[Writes]()
    while pending and (op := op.prev_op) is not None:
        if op in pending:
            pending.remove(op)
            if not isinstance(write := describe(op), Writes) or write.reference is not value:
                return None
            making.stores.append(op)
            writes.append(write)
    for write in reversed(writes):
        if write.place is None or write.place not in shape.positions:
            return None
        making.contents[shape.positions[write.place]] = write.value
    return None if pending else making


def consumed_layout(
    caller: FunctionEscapes, call: CallSite, position: int, most_cells: int
) -> Layout | None:
    """Returns the layout of an operand that the call consumes, and that no frame could hold."""
    value, points_to = call.op.operands[position], caller.points_to
    is_receiver = not position and not isinstance(caller.graph.meanings[call.op], Calls)
    if is_receiver or (making := making_of(value, call.op)) is None:
        return None
    if making.shape.size > most_cells or value not in caller.liveness.dying.get(call.op, ()):
        return None
    if not points_to.objects_of(value) & (points_to.outlasting | caller.carried):
        return None
    case = Case(making.shape, tuple(making.shape.positions), site=making.site)
    return Layout((case,), nullable=False, is_consumed=True)


def is_rarely_kept(callee: FunctionEscapes, position: int) -> bool:
    """Returns whether some warm path through the callee stores this argument nowhere."""
    points_to = callee.points_to

    def stored_at(op: Operation) -> ObjectSet:
        return points_to.handed_over(op, points_to.objects)

    spared = survival(points_to, stored_at, warm=True).leaving()
    return bool(spared & points_to.set_of(argument(position)))
