"""Structures that each trip of a loop builds anew, and that the next trip reads and drops.

    scf.for ... iter_args(%old = %first) {
      %new = func.call @step(%old)          // keeps no part of %old in %new
      scf.yield %new
    }

The points-to graph has one node for all generations, so this follows the *old* references: those
that the header carries in, and all that is read through them. None may be stored or go round again.
"""

from xdsl_escape.analysis.cfg.flow_graph import Junction, Segment
from xdsl_escape.analysis.cfg.loops import Loop
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.points_to.sets import ALL_OBJECTS, ObjectSet
from xdsl_escape.analysis.points_to.value_flow import kept_from_last_trip


def outliving_next_trip(escapes: FunctionEscapes, loop: Loop[Segment]) -> ObjectSet:
    """Returns the nodes with an object that may be needed at the header twice."""
    points_to, header = escapes.points_to, loop.header.origin
    if not loop.is_natural or not isinstance(header, Junction) or header.opaque:
        return ALL_OBJECTS
    live = escapes.liveness.live_positions(header)
    sent = (e.sender.values[i] for e in header.edges if header.is_back_edge(e) for i in live)
    outside = escapes.live.reached_by(escapes.liveness.live_through(header))
    return outside | points_to.reach(kept_from_last_trip(points_to, header, loop.nodes, sent))
