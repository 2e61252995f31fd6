"""The objects whose homes would turn a jump back into a call."""

from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.frames.jumps import Jumps
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.passes.placement.live import needed_at
from xdsl_escape.support.graphs import union


def barred_from_the_frame(escapes: FunctionEscapes, jumps: Jumps) -> ObjectSet:
    """Once a slot's address is taken, LLVM assumes that every later call may use it."""
    return union(escapes.made[segment] for segment in jumps.leading) | _after(escapes, jumps)


def outlasting_a_jump(escapes: FunctionEscapes, jumps: Jumps) -> ObjectSet:
    """Those whose memory could be given back only after one."""
    if not jumps.calls:
        return NO_OBJECTS
    made = (escapes.points_to.made.get(call, NO_OBJECTS) for call in jumps.calls)
    return union([*needed_at(escapes, jumps.calls).values(), *made]) | _after(escapes, jumps)


def _after(escapes: FunctionEscapes, jumps: Jumps) -> ObjectSet:
    """What another path brings to the same return would be dealt with there."""
    return union(escapes.needed[to] for at in jumps.calls.values() for to in at.successors())
