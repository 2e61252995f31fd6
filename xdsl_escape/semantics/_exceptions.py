"""Models of throws and catches, for the verifier and for class flow.

They leave out the edges along which an exception travels. Every other analysis sees only code from
which `rewrite.exceptions` has removed both ops.
"""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from xdsl_escape.dialects import obj
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.control import Gate, Receiver, RunsRegions
from xdsl_escape.semantics.registry import model


class _GivenByExits(Receiver):
    """The results of a catch without the last, which no exit sends."""

    @property
    def values(self) -> Sequence[SSAValue]:
        return super().values[:-1]


@model(obj.CatchOp)
def _catch(op: obj.CatchOp) -> RunsRegions:
    return RunsRegions([Gate([_GivenByExits(op)], [])], op.regions)


@model(obj.ThrowOp)
def _throw(op: obj.ThrowOp) -> v.Throws:
    return v.Throws(op.exception)


@model(obj.UncaughtOp)
def _uncaught(op: obj.UncaughtOp) -> v.Unreachable:
    return v.Unreachable()


@model(obj.NoteThrowOp)
def _note_throw(op: obj.NoteThrowOp) -> v.LeavesMemoryAlone:
    return v.LeavesMemoryAlone()
