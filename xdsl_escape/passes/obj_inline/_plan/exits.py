"""Finds the ways out of a function or an `obj.scope`."""

from xdsl.dialects import func
from xdsl.ir import Operation

from xdsl_escape.dialects import obj
from xdsl_escape.support.graphs import children


def exits_of(owner: Operation) -> list[Operation]:
    exits: list[Operation] = []
    pending = children(owner)
    while pending:
        op = pending.pop()
        if isinstance(op, obj.ExitOp | func.ReturnOp):
            exits.append(op)
        elif op.regions and not isinstance(op, obj.ScopeOp):
            pending += children(op)
    return exits


def needs_a_scope(owner: Operation) -> bool:
    """Returns whether the op's body has a side exit, or no exit at all."""
    exits = exits_of(owner)
    return not exits or any(exit.parent_op() is not owner for exit in exits)
