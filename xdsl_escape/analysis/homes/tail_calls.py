"""The objects whose homes would turn a jump back into a call."""

from xdsl_escape.analysis.frames.jumps import Jumps
from xdsl_escape.analysis.graphs import union
from xdsl_escape.analysis.homes.live import needed_at
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.analysis.points_to.timeline import Timeline


def barred_from_the_frame(timeline: Timeline, jumps: Jumps) -> ObjectSet:
    """Once a slot's address is taken, LLVM assumes that every later call may use it."""
    return union(timeline.made[segment] for segment in jumps.leading) | _after(timeline, jumps)


def outlasting_a_jump(timeline: Timeline, jumps: Jumps) -> ObjectSet:
    """Those whose memory could be given back only after one."""
    if not jumps.calls:
        return NO_OBJECTS
    made = (timeline.flows.made.get(call, NO_OBJECTS) for call in jumps.calls)
    return union([*needed_at(timeline, jumps.calls).values(), *made]) | _after(timeline, jumps)


def _after(timeline: Timeline, jumps: Jumps) -> ObjectSet:
    """What another path brings to the same return would be dealt with there."""
    return union(timeline.needed[to] for at in jumps.calls.values() for to in at.successors())
