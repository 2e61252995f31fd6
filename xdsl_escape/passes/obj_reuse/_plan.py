"""Decides which allocations in loops take over the memory of an earlier object of their own.

A *spare* is memory that no reference leads to any more. An escape forgets it. So does an op that
may allocate much while a large spare lies idle, or the two would add up where the original needed
only one of them.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from math import inf

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from xdsl_escape.analysis.calls.functions import is_public
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.escape.survival import survival
from xdsl_escape.analysis.frames.jumps import BEFORE_A_JUMP
from xdsl_escape.analysis.frames.pressure import MOST_HANDLES
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to.nodes import UNDEFINED, Effect, Kind
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.internal import REFILL
from xdsl_escape.passes._placement.deallocation import Deallocation, yielded
from xdsl_escape.passes._placement.generations import outliving_next_trip
from xdsl_escape.passes._placement.retention import (
    SMALL_BYTES,
    SPARE_BYTES,
    Retention,
    holding_much,
    holds_only_numbers,
)
from xdsl_escape.passes._placement.sites import Site, kept_addresses, results_in, sites_in
from xdsl_escape.passes._placement.sure_allocations import SureAllocation
from xdsl_escape.passes.obj_reuse._hoisting import hoistable
from xdsl_escape.semantics.memref import Buffer, holds_numbers, is_plain
from xdsl_escape.semantics.obj import Array, Instance
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.semantics.vocabulary import Clones, Frees, Placement
from xdsl_escape.support.graphs import union

_Captures = dict[Operation, Sequence[SSAValue]]


@dataclass(frozen=True)
class Reuse:
    site: Site
    shape: Shape | None
    """For a copy, that of its original."""
    drops: Sequence[Operation]
    """The ops before which its spares go."""
    earlier: Sequence[SSAValue] = ()
    """The references that may hold an earlier instance as the op runs. Nothing else does."""
    escapes: Sequence[Operation] = ()
    """The ops that may let any of its objects escape."""
    captures: Mapping[Operation, Sequence[SSAValue]] = field(default_factory=_Captures)
    """The ops that may let only these operands escape, so that the other spares stay."""
    further_spares: int = 0
    """How many it has beyond one for each live instance, to hold arrays of other lengths."""
    frees: Sequence[Operation] = ()
    """If there are any, a buffer becomes spare when it is freed, and in no other way."""
    may_have_slack: bool = False
    """It may take a longer spare. An escape, or each level of a recursion, would keep the rest."""
    frees_latest: bool = True
    """They free no other buffer than the last that the site gave."""
    hoisted: SureAllocation | None = None
    """Set if its buffers are allocated ahead of the loop, and it needs no spares."""


class ReusePlanner:
    def __init__(self, analyses: Analyses, most_generations: int):
        self._analyses = analyses
        self._most_generations = most_generations
        self._deallocation = Deallocation(analyses)
        self._retention = Retention(analyses.program)

    def plan(self, escapes: FunctionEscapes) -> dict[Site, Reuse | str]:
        """Returns how each allocation in a loop is reused, or else why it is not."""
        points_to = escapes.points_to
        heap = list(sites_in(points_to, Placement.HEAP))
        sites = {
            s.op: s for s in heap if s.node & escapes.repeated and REFILL not in s.op.attributes
        }
        if not sites:
            return {}
        idle = self._idle_during(escapes, {s.node: s.bytes for s in sites.values()})
        recurring = _recurring(escapes, idle)
        recursive_calls = self._analyses.recursion.calls_in(escapes)
        leaks = [(op, nodes) for op in points_to.stores if (nodes := escapes.escaping_at(op))]
        claimed, sure = set[Operation](), cache(lambda: hoistable(escapes.graph))
        with_two_names = cache(lambda: yielded(escapes))

        def decide(site: Site, live: list[SSAValue]) -> Reuse | str:
            shape = site.shape
            if isinstance(meaning := escapes.graph.meanings[site.op], Clones):
                shape = _only_shape(escapes, meaning.reference)
                if not isinstance(shape, Array | Instance):
                    return "the class or length of its original is not known"
            if not site.is_collected and not (site.is_plain_buffer or _has_run_time_lengths(site)):
                return "it is neither an object nor a plain buffer"
            # Without this, every level of a recursion would hold a spare.
            recursions = [op for op, needed in recursive_calls.items() if not needed & site.node]
            drops = [*recursions, *(op for op, nodes in idle.items() if nodes & site.node)]
            has_slack = not any(needed & site.node for needed in recursive_calls.values())
            if site.node & points_to.affected(Effect.FREE):
                if not (frees := [f for f in _frees_of(escapes, site, heap) if f not in claimed]):
                    return "it is not freed here, apart from others"
                claimed.update(frees)
                others = union(points_to.objects_of(op.operands[0]) for op in frees) & ~site.node
                is_latest = not others and not site.node & escapes.carried
                return Reuse(
                    site,
                    shape,
                    drops,
                    frees=frees,
                    may_have_slack=has_slack,
                    frees_latest=is_latest,
                )
            if site.node & kept_addresses(points_to):
                return "its address may be compared after it is dead"
            if not site.node & recurring:
                if not site.node & _recurring(escapes, {}):
                    return "it escapes on every trip that is not cold"
                # A buffer that nothing frees holds its memory, whether it is a spare or not.
                if site.is_collected:
                    return "its spare would lie idle while the loop allocates other memory"
            if site.is_collected and _is_left_for_a_zone(escapes, site.node):
                return "it holds objects that a zone could free along with it"
            is_private = site.is_collected and not site.node & points_to.outlasting
            if is_private and any(_is_in_a_loop(escapes, op) for op in recursions):
                return "each level of a recursion would hold a spare, and a zone can take it"
            earlier = self._earlier_instances(escapes, site.node, live, site.result.type)
            if earlier is None:
                return "earlier objects may still be needed when its op runs again"
            own = [op for op, nodes in leaks if nodes & site.node]
            if not site.is_collected:
                hoisted = None if site.node & points_to.exposed else sure().get(site.op)
                is_tracked = hoisted is None and self._deallocation.is_due_for_site(site)
                if is_tracked and site.node & with_two_names():
                    return "MLIR's deallocation would allocate more than that saves: run after it"
                # To forget a buffer that nothing frees would only leak it.
                slack = has_slack and not own
                return Reuse(site, shape, (), earlier, own, may_have_slack=slack, hoisted=hoisted)
            if not own:
                return Reuse(site, shape, drops, earlier, may_have_slack=has_slack)
            # An array that grows goes through the same lengths on each trip of an outer loop.
            is_growing = shape is None and bool(earlier) and has_slack
            further = self._most_generations - len(earlier) - 1 if is_growing else 0
            if earlier and (captures := self._captures(escapes, site.node)):
                return Reuse(site, shape, drops, earlier, (), captures, further)
            return Reuse(site, shape, drops, earlier, own, further_spares=further)

        before = escapes.liveness.live_before(sites)
        decisions = {sites[op]: decide(sites[op], live) for op, live in before}
        return decisions | dict(self._unaffordable(escapes.graph, decisions))

    def served_by_spares(self, escapes: FunctionEscapes) -> set[Operation]:
        """Returns the sites that get their own last object back on every trip."""
        return {
            site.op
            for site, reuse in self.plan(escapes).items()
            if isinstance(reuse, Reuse) and reuse.frees_latest
            if not any(_is_in_a_loop(escapes, op) for op in reuse.drops)
        }

    def results(self, function: FuncOp, escapes: FunctionEscapes) -> dict[Operation, Shape]:
        """Returns the calls whose fresh result could be reused if the caller allocated it."""
        points_to = escapes.points_to
        found = [result for result in results_in(points_to) if result[1] & escapes.repeated]
        # A recursion would hold the memory for its results at every level, on the way down.
        deep = self._analyses.recursion.calls_in(escapes) if found else ()
        if not (results := {op: (node, shape) for op, node, shape in found if op not in deep}):
            return {}
        sizes = {node: shape.bytes for node, shape in results.values()}
        recurring = _recurring(escapes, self._idle_during(escapes, sizes))
        zoneless = points_to.outlasting | _long_lived(escapes, union(sizes) & escapes.carried)

        def gains(node: ObjectSet, shape: Shape, live: list[SSAValue]) -> bool:
            is_buffer = isinstance(shape, Buffer)
            if node & points_to.affected(Effect.FREE):
                return is_buffer
            if self._earlier_instances(escapes, node, live, shape.reference_type) is None:
                return False
            has_no_zone = is_buffer or (node & zoneless and not _is_left_for_a_zone(escapes, node))
            return bool(node & recurring and has_no_zone)

        calls = escapes.liveness.live_before(results)
        return {op: results[op][1] for op, live in calls if gains(*results[op], live)}

    def _idle_during(
        self, escapes: FunctionEscapes, sizes: Mapping[ObjectSet, int | None]
    ) -> dict[Operation, ObjectSet]:
        """Returns the ops that must not run beside an idle spare, with those spares' nodes."""
        points_to, graph = escapes.points_to, escapes.graph
        is_recursive = graph.root.parent in self._analyses.recursion.cycles
        largest = SMALL_BYTES if is_recursive else SPARE_BYTES
        large = union(node for node, bytes in sizes.items() if (bytes or inf) > largest)
        heavy = large | holding_much(points_to, union(sizes), self._analyses.recursion)
        idle = self._retention.lingering(escapes, heavy, is_spare=True)
        makers = {op for node in points_to.members(heavy) if (op := node.op) is not None}
        for maker, needed in escapes.live.needed_at(makers).items():
            node = points_to.made[maker] & heavy
            # An object that is made while another is in use needs both at once anyway.
            for other in points_to.members(needed):
                if other.kind is Kind.SITE and other.op and other.op in idle:
                    idle[other.op] &= ~node
            # Once its loop is over, any call may need the memory, in C too.
            loop = graph.loop_forest.innermost.get(graph.segment_of[maker])
            inside = set(graph.segments if loop is None else loop.nodes)
            for call in (call for call, segment in graph.calls.items() if segment not in inside):
                idle[call] = idle.get(call, NO_OBJECTS) | node
        return idle

    def _earlier_instances(
        self, escapes: FunctionEscapes, node: ObjectSet, live: list[SSAValue], type: Attribute
    ) -> list[SSAValue] | None:
        """Returns None if there are too many, if one may be in a cell, or cannot be tested."""
        points_to, earlier = escapes.points_to, list[SSAValue]()
        if node & escapes.carried:
            if points_to.contents(union(map(points_to.nodes_of, live))) & node:
                return None
            named = (v for v in live if v.type.name == type.name)
            earlier = [v for v in named if points_to.nodes_of(v) & node]
            nodes, staleness = union(map(points_to.nodes_of, earlier)), self._analyses.staleness
            if type == obj.ref:
                can_compare = staleness.may_compare(escapes, nodes)
            else:
                can_compare = holds_numbers(type) and staleness.have_addresses(escapes, nodes)
            if not can_compare:
                return None
        return earlier if len(earlier) < self._most_generations else None

    def _captures(self, escapes: FunctionEscapes, node: ObjectSet) -> _Captures | None:
        """Returns the ops that put one of its objects in a cell, if tests can tell which one.

        An object is first stored or given away as an operand of one of them. If every trip has
        one, it is better to wait for the escape, and forget all spares then.
        """
        points_to, found = escapes.points_to, _Captures()
        for op, stores in points_to.stores.items():
            if any(store.values & node for store in stores):
                found[op] = [v for v in escapes.graph.uses(op) if points_to.objects_of(v) & node]
        given = [value for values in found.values() for value in values]
        nodes = union(map(points_to.nodes_of, given))
        if any(value.type != obj.ref for value in given):
            return None
        if not self._analyses.staleness.may_compare(escapes, nodes):
            return None
        surviving = survival(points_to, lambda op: node if op in found else NO_OBJECTS, warm=True)
        return found if node & surviving.recurring else None

    def _unaffordable(
        self, graph: FlowGraph, decisions: Mapping[Site, Reuse | str]
    ) -> Iterator[tuple[Site, str]]:
        """Takes back what a function that may be in a cycle of calls has no room for."""
        frames, spares = self._analyses.frames, 0
        reuses = [decision for decision in decisions.values() if isinstance(decision, Reuse)]
        if not reuses or not frames.is_stacked(graph):
            return
        has_jumps = bool(frames.jumps(graph).calls)
        for reuse in reuses:
            # The last spare buffer is freed on return.
            if has_jumps and reuse.frees:
                yield reuse.site, BEFORE_A_JUMP
            elif (spares := spares + 1 + len(reuse.earlier) + reuse.further_spares) > MOST_HANDLES:
                yield reuse.site, "each level of a recursion would have too many spares"


def _is_in_a_loop(escapes: FunctionEscapes, op: Operation) -> bool:
    return escapes.graph.segment_of[op] in escapes.graph.loop_forest.innermost


def _recurring(escapes: FunctionEscapes, drops: Mapping[Operation, ObjectSet]) -> ObjectSet:
    """Returns the nodes whose spare some warm path brings round to their op."""

    def forgotten_at(op: Operation) -> ObjectSet:
        return escapes.escaping_at(op) | drops.get(op, NO_OBJECTS)

    return survival(escapes.points_to, forgotten_at, warm=True).recurring


def _long_lived(escapes: FunctionEscapes, nodes: ObjectSet) -> ObjectSet:
    """Returns those that no loop drops within two trips."""
    for loop in escapes.graph.loop_forest.loops if nodes else ():
        if made := nodes & escapes.points_to.made_by(loop.nodes):
            nodes &= ~made | outliving_next_trip(escapes, loop)
    return nodes


def _only_shape(escapes: FunctionEscapes, reference: SSAValue) -> Shape | None:
    points_to = escapes.points_to
    nodes = points_to.members(points_to.objects_of(reference))
    shapes = {shape for node in nodes for shape in points_to.settled_shapes(node) or [None]}
    return shapes.pop() if len(shapes) == 1 else None


def _has_run_time_lengths(site: Site) -> bool:
    type = site.result.type
    if not isinstance(site.op, memref.AllocOp) or not isa(type, MemRefType):
        return False
    return is_plain(type) and DYNAMIC_INDEX in type.get_shape()


def _is_left_for_a_zone(escapes: FunctionEscapes, node: ObjectSet) -> bool:
    """What a reused object holds counts as escaped, so no zone could take it, here or above."""
    points_to, owner = escapes.points_to, escapes.graph.root.parent
    if holds_only_numbers(points_to, *points_to.members(node)):
        return False
    has_callers = isinstance(owner, FuncOp) and not is_public(owner)
    lost = points_to.outer | points_to.leaked if has_callers else points_to.outlasting
    held = points_to.members(points_to.contents(node) & ~lost)
    return not node & lost and any(inner not in points_to.off_heap for inner in held)


def _frees_of(escapes: FunctionEscapes, site: Site, heap: Sequence[Site]) -> Iterator[Operation]:
    """Yields the ops that may free its buffer, and can free only whole buffers just like it."""

    def kind(site: Site) -> object:
        return site.shape or (site.result.type, site.op.properties.get("alignment"))

    alike = union(other.node for other in heap if kind(other) == kind(site))
    alike |= escapes.points_to.set_of(UNDEFINED)
    for op in escapes.points_to.accesses:
        if isinstance(meaning := escapes.graph.meanings[op], Frees):
            nodes = escapes.points_to.nodes_of(meaning.reference)
            is_usable = site.shape is not None or meaning.reference.type == site.result.type
            if nodes & site.node and not nodes & ~alike and is_usable:
                yield op
