"""Which zones start in their function's frame, and open a real zone only when that room is full.

    scf.for ... {
      %zone = obj.zone_open
      ... obj.materialize zone(%zone) @Cell(%value, %older_cell) ...
      obj.zone_close %zone
    }

An object there needs no tag, and the pointer stays in a register. But the collector scans a frame
whole, dead objects and all. So the room must never hold a reference that leads out of it: each
object may refer only to older ones of the zone, which are in the room too. A queue does not
qualify, since its dead head would keep every later node alive.
"""

from collections import defaultdict
from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.calls.graph import CallGraph
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.escape.program import ProgramEscapes
from xdsl_escape.analysis.frames import CallCycles
from xdsl_escape.analysis.points_to.sets import ALL_OBJECTS, ObjectSet
from xdsl_escape.dialects import obj
from xdsl_escape.passes.convert_obj_to_llvm.types import holds_references
from xdsl_escape.support.graphs import nested_ops, union

FRAME_ZONE_BYTES = 512

_MOST_ZONES = 4
"""In one frame."""


class FrameZones:
    """The zones that start in a frame. Make it before control flow is flattened."""

    def __init__(self, module: ModuleOp, program: ProgramEscapes):
        self.zones: set[SSAValue] = set()
        self.never_inlined: set[Operation] = set()
        """The functions whose room LLVM might otherwise move into a cycle of calls."""
        functions = [op for op in module.ops if isinstance(op, func.FuncOp)]
        opened = defaultdict[func.FuncOp, list[obj.ZoneOpenOp]](list)
        for function in functions:
            for op in nested_ops(function):
                if isinstance(op, obj.ZoneOpenOp) and _sites_of(op):
                    opened[function].append(op)
        if not opened:
            return
        cycles = CallCycles(CallGraph(), functions, lambda function: function)
        for function, candidates in opened.items():
            if cycles.is_stacked(function) or (escapes := program.of(function.body)) is None:
                continue
            chosen = _fitting(escapes, candidates)[:_MOST_ZONES]
            self.zones.update(op.results[0] for op in chosen)
            if chosen and cycles.is_helper(function):
                self.never_inlined.add(function)


def _sites_of(op: obj.ZoneOpenOp) -> list[Operation]:
    """Returns the zone's allocations if they are its only uses but to close it, and else none."""
    users = (use.operation for use in op.results[0].uses)
    sites = [user for user in users if not isinstance(user, obj.ZoneCloseOp)]
    return sites if all(map(_is_plain_instance, sites)) else []


def _is_plain_instance(op: Operation) -> bool:
    """Returns whether the op makes an instance, all of whose references the analysis follows."""
    if not isinstance(op, obj.AllocOp | obj.MaterializeOp):
        return False
    types = (field.type for field in op.class_op().all_fields())
    return all(type == obj.ref or not holds_references(type) for type in types)


def _fitting(escapes: FunctionEscapes, zones: Sequence[obj.ZoneOpenOp]) -> list[obj.ZoneOpenOp]:
    """Returns the zones in loops whose objects lead only to the room, and die before its reuse."""
    points_to = escapes.points_to
    looping = {op for segment in escapes.graph.loop_forest.innermost for op in segment.ops}
    needed = escapes.live.needed_at(looping.intersection(zones))

    def fits(zone: obj.ZoneOpenOp) -> bool:
        sites = _sites_of(zone)
        own = union(points_to.made.get(site, ALL_OBJECTS) for site in sites)
        if own & (points_to.outlasting | needed[zone]) or points_to.contents(own) & ~own:
            return False
        return all(_links_to_older(escapes, op, sites) for op in _writers(escapes, own))

    return [zone for zone in zones if zone in needed and fits(zone)]


def _writers(escapes: FunctionEscapes, objects: ObjectSet) -> list[Operation]:
    """Returns the ops that may store a reference in one of the objects."""
    stores = escapes.points_to.stores
    return [op for op in stores if any(store.containers & objects for store in stores[op])]


def _links_to_older(escapes: FunctionEscapes, op: Operation, sites: Sequence[Operation]) -> bool:
    if isinstance(op, obj.StoreOp) and isinstance(site := op.object.owner, Operation):
        return site in sites and escapes.is_defined_before(op.value, site)
    return op in sites
