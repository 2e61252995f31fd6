"""Decides which heap objects of a function live in its frame.

A slot holds one object at a time and dies with the call. So its object must be dead when its op
runs again, and must move to the heap before it escapes. `frame` fits the candidates together,
`moves` plans the escapes, and `deaths` finds where a slot is cleared.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.utils.hints import isa

from xdsl_escape.analysis.calls.functions import thrown_position
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.frames.jumps import BEFORE_A_JUMP
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to.nodes import Effect, Kind, Node
from xdsl_escape.analysis.points_to.sets import ObjectSet
from xdsl_escape.dialects import obj
from xdsl_escape.passes._placement.deallocation import Deallocation, yielded
from xdsl_escape.passes._placement.retention import Retention, holding_much
from xdsl_escape.passes._placement.sites import Site, Sites, kept_addresses, results_in, sites_in
from xdsl_escape.passes._placement.tail_calls import barred_from_the_frame
from xdsl_escape.passes.obj_stack_promote._plan._deaths import deaths, uncleared_at
from xdsl_escape.passes.obj_stack_promote._plan.frame import FrameFitter, StackPlan
from xdsl_escape.semantics.custom import Custom
from xdsl_escape.semantics.memref import fixed_cells, is_plain
from xdsl_escape.semantics.obj import Instance
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.semantics.vocabulary import Placement
from xdsl_escape.support.graphs import union
from xdsl_escape.support.layout import ELEMENTS_OFFSET, size_of

if TYPE_CHECKING:
    from xdsl_escape.passes.obj_stack_promote import ObjStackPromotePass

OVERSIZE = "obj.oversize"
"""Marks the allocation that a bounded slot falls back to, so that it gets no slot of its own."""


class StackPlanner:
    def __init__(self, options: ObjStackPromotePass, analyses: Analyses):
        self._options = options
        self._analyses = analyses
        self._deallocation = Deallocation(analyses)
        self._retention = Retention(analyses.program)

    def plan(self, escapes: FunctionEscapes, for_zones: ObjectSet) -> StackPlan:
        """`for_zones` are the objects that outlast the call, and die in every caller."""
        sites, largest = list(sites_in(escapes.points_to, Placement.HEAP)), self._largest(escapes)
        bounded = min(self._options.bounded_bytes, largest)
        objects = union(site.node for site in sites if site.is_collected)
        obstacles = self._obstacles(escapes, union(site.node for site in sites), objects)
        obstacles["it may outlast the call, and a caller's zone can take it"] = for_zones & objects
        wanted, refusals = dict[Site, int](), dict[Site, str]()
        for site in sites:
            if not _has_a_stack_form(site):
                refusals[site] = "its dialect has no op for that"
            elif (site.bytes or 0) > self._options.max_object_bytes:
                refusals[site] = f"its {site.bytes} bytes are more than max-object-bytes"
            elif site.bytes == 0 and site.node & escapes.points_to.affected(Effect.COMPARE):
                refusals[site] = "it is empty, and so could get another buffer's address"
            elif site.bytes is None and not longest_that_fits(site.op, bounded):
                refusals |= (
                    {} if OVERSIZE in site.op.attributes else {site: "its size has no bound"}
                )
            elif site.bytes is None and self._is_left_for_a_spare(escapes, site):
                refusals[site] = "its size has no bound, and a slot would rule out a spare"
            elif why := next((why for why, nodes in obstacles.items() if site.node & nodes), None):
                refusals[site] = why
            else:
                wanted[site] = bounded if site.bytes is None else site.bytes
        plan = self._fit(escapes, wanted)
        placed = union(site.node for site in plan.bytes)
        holders = holding_much(escapes.points_to, placed, self._analyses.recursion)
        ends = list(deaths(escapes, Sites(site for site in plan.bytes if site.node & holders)))
        return replace(plan, refusals={**refusals, **plan.refusals}, ends=ends)

    def results(self, function: FuncOp, escapes: FunctionEscapes) -> dict[Operation, Shape]:
        """Returns the calls whose fresh result could have a slot, if the caller allocated it."""
        points_to, found = escapes.points_to, list(results_in(escapes.points_to))
        largest = self._largest(escapes) if found else 0
        if not (nodes := union(node for _, node, shape in found if shape.bytes <= largest)):
            return {}
        nodes &= escapes.dying_warm | ~points_to.outlasting
        nodes &= ~union(self._obstacles(escapes, nodes, nodes).values())
        return {op: shape for op, node, shape in found if node & nodes}

    def results_sure_of_a_slot(
        self, function: FuncOp, escapes: FunctionEscapes
    ) -> dict[Operation, Shape]:
        """Returns the calls, in a recursion or that may throw, whose result would keep a slot."""
        points_to, is_recursive = escapes.points_to, function in self._analyses.recursion.cycles
        found = [
            (op, node, shape)
            for op, node, shape in results_in(points_to)
            if is_recursive or thrown_position(points_to.callees(op)[0]) is not None
            if self._is_small_instance(shape)
        ]
        if not found:
            return {}
        nodes = union(node for _, node, _ in found) & ~points_to.outlasting
        # Such a slot gets no later turn in which it could be cleared.
        nodes &= ~holding_much(points_to, nodes, self._analyses.recursion)
        nodes &= ~union(self._obstacles(escapes, nodes, nodes).values())
        sites = {
            Site(op, n, shape, shape.bytes): shape.bytes for op, n, shape in found if n & nodes
        }
        granted = self._fit(escapes, sites).bytes if sites else ()
        return {site.op: site.shape for site in granted if site.shape is not None}

    def would_suit_a_slot(self, escapes: FunctionEscapes, invoke: Operation, _: object) -> bool:
        """Returns whether all targets give fresh results of one small class, which die here."""
        if escapes.graph.root.parent not in self._analyses.recursion.cycles:
            return False
        points_to, node = escapes.points_to, Node(Kind.RETURNED, invoke)
        shape, *others = points_to.shapes.get(node) or [None]
        is_lasting = points_to.set_of(node) & (points_to.outlasting | escapes.carried)
        return self._is_small_instance(shape) and not (others or is_lasting)

    def _is_left_for_a_spare(self, escapes: FunctionEscapes, site: Site) -> bool:
        """A choice between a slot and the heap would yield the buffer."""
        is_due = site.node & escapes.repeated and self._deallocation.is_due_for_site(site)
        return bool(is_due) and not site.node & yielded(escapes)

    def _obstacles(
        self, escapes: FunctionEscapes, nodes: ObjectSet, objects: ObjectSet
    ) -> dict[str, ObjectSet]:
        """Returns the nodes that each reason keeps off the stack. Only `objects` can be cleared."""
        if not nodes:
            return {}
        holders = holding_much(
            escapes.points_to, nodes & ~escapes.carried, self._analyses.recursion
        )
        lingering = self._retention.lingering(escapes, holders & objects)
        return {
            BEFORE_A_JUMP: barred_from_the_frame(
                escapes, self._analyses.frames.jumps(escapes.graph)
            ),
            "it may still be needed when its op runs again": escapes.carried,
            "its address may be compared after it is dead": kept_addresses(escapes.points_to),
            "once dead, it could keep other objects from the collector": (
                holders & ~objects | uncleared_at(escapes, lingering)
            ),
        }

    def _fit(self, escapes: FunctionEscapes, wanted: Mapping[Site, int]) -> StackPlan:
        return FrameFitter(escapes, wanted, self._budget(escapes), self._analyses.staleness).fit()

    def _budget(self, escapes: FunctionEscapes) -> int:
        """In a cycle of calls, slots get what replaced fields have left."""
        options, frames = self._options, self._analyses.frames
        if not frames.is_stacked(escapes.graph):
            return options.max_frame_bytes
        left = max(options.max_recursive_frame_bytes - frames.bytes_gained(escapes.graph), 0)
        return min(options.max_frame_bytes, left)

    def _largest(self, escapes: FunctionEscapes) -> int:
        return min(self._budget(escapes), self._options.max_object_bytes)

    def _is_small_instance(self, shape: Shape | None) -> bool:
        options = self._options
        limits = (
            options.max_frame_bytes,
            options.max_recursive_frame_bytes,
            options.max_object_bytes,
        )
        return isinstance(shape, Instance) and shape.bytes <= min(limits)


def _has_a_stack_form(site: Site) -> bool:
    if not isinstance(site.shape, Custom):
        return True
    if (trial := site.shape.objects.on_stack(site.op)) is not None:
        trial.drop_all_references()
    return trial is not None


def longest_that_fits(op: Operation, bytes: int) -> int:
    """Returns the most for the product of its run-time lengths, or zero for no bounded slot."""
    if OVERSIZE in op.attributes:
        return 0
    if isinstance(op, obj.AllocArrayOp):
        return max(bytes - ELEMENTS_OFFSET, 0) // max(size_of(op.element_type), 1)
    type = op.results[0].type
    if not isa(type, MemRefType) or not is_plain(type) or DYNAMIC_INDEX not in type.get_shape():
        return 0
    return bytes // max(fixed_cells(type) * size_of(type.element_type), 1)
