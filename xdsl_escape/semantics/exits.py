"""Finds the ways out of a *frame*: a function, an `obj.scope` or an `obj.catch`."""

from xdsl.dialects import func
from xdsl.ir import Operation

from xdsl_escape.dialects import obj
from xdsl_escape.support.graphs import children

_FRAMES = (obj.ScopeOp, obj.CatchOp, func.FuncOp)


def frame_of(op: Operation) -> Operation:
    """Returns the op that an exit in this place would leave."""
    while not isinstance(parent := op.parent_op(), _FRAMES):
        assert parent is not None
        op = parent
    return parent


def exits_of(owner: Operation) -> list[Operation]:
    exits: list[Operation] = []
    pending = children(owner)
    while pending:
        op = pending.pop()
        if isinstance(op, obj.ExitOp | func.ReturnOp):
            exits.append(op)
        elif op.regions and not isinstance(op, _FRAMES):
            pending += children(op)
    return exits


def needs_a_scope(owner: Operation) -> bool:
    """Returns whether the op's body has a side exit, or no exit at all."""
    exits = exits_of(owner)
    return not exits or any(exit.parent_op() is not owner for exit in exits)
