"""Finds the objects whose placement would turn a tail call from a jump back into a call.

%next = obj.alloc @State               A slot would have to outlast the call,
%r = func.call @step(%next)            and a zone could be closed only after it.
func.return %r
"""

from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.frames.jumps import Jumps
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.support.graphs import union


def barred_from_the_frame(escapes: FunctionEscapes, jumps: Jumps) -> ObjectSet:
    """Once a slot's address is taken, LLVM assumes that every later call may use it."""
    return escapes.points_to.made_by(jumps.leading) | _needed_after(escapes, jumps)


def outlasting_a_jump(escapes: FunctionEscapes, jumps: Jumps) -> ObjectSet:
    """Returns the nodes whose memory could be given back only after a jump."""
    if not jumps.calls:
        return NO_OBJECTS
    made = (escapes.points_to.made.get(call, NO_OBJECTS) for call in jumps.calls)
    needed = escapes.live.needed_at(jumps.calls).values()
    return union([*needed, *made]) | _needed_after(escapes, jumps)


def _needed_after(escapes: FunctionEscapes, jumps: Jumps) -> ObjectSet:
    """What another path brings to the same return would be dealt with there."""
    return union(escapes.live.needed[to] for at in jumps.calls.values() for to in at.successors())
