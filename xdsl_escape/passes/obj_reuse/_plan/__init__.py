"""Which allocations in loops could take over the memory of an earlier object of their own."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from xdsl_escape.analysis.calls.functions import is_public
from xdsl_escape.analysis.cfg.flow_graph import Segment
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.escape.staleness import Staleness
from xdsl_escape.analysis.frames import Frames
from xdsl_escape.analysis.frames.jumps import BEFORE_A_JUMP
from xdsl_escape.analysis.frames.pressure import MOST_HANDLES
from xdsl_escape.analysis.points_to.nodes import UNDEFINED, Effect
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.dialects import obj
from xdsl_escape.passes.obj_reuse._plan.captures import Handovers
from xdsl_escape.passes.placement.generations import outliving_next_trip
from xdsl_escape.passes.placement.live import live_before, loop_headers, loop_span
from xdsl_escape.passes.placement.queues import KEEPS_A_QUEUE
from xdsl_escape.passes.placement.sites import Site, results_in, sites_in
from xdsl_escape.semantics.memref import Buffer, is_plain
from xdsl_escape.semantics.obj import Array, Instance
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.semantics.vocabulary import Clones, Frees, Placement
from xdsl_escape.support.graphs import union


@dataclass(frozen=True)
class Reuse:
    site: Site
    shape: Shape | None
    """For a copy, that of its original."""
    rivals: Sequence[SSAValue] = ()
    """The references that may hold one of its earlier objects as it runs. Nothing else does."""
    escaping_ops: Sequence[Operation] = ()
    doubts: Sequence[Operation] = ()
    """The calls among the escapes that keep it only on some paths."""
    frees: Sequence[Operation] = ()
    """If there are any, a buffer becomes spare when it is freed, and in no other way."""
    frees_latest: bool = False
    """They free no other buffer than the last that the site gave."""
    recursions: Sequence[Operation] = ()
    """The recursive calls that do not need it. Its spares go first, or every level has some."""


def plan_reuse(
    escapes: FunctionEscapes,
    handovers: Handovers,
    staleness: Staleness,
    queues: ObjectSet,
    recursive_calls: Mapping[Operation, ObjectSet],
    most_generations: int,
) -> Iterator[tuple[Site, Reuse | str]]:
    """For each allocation in a loop: how, or else why not."""
    points_to = escapes.points_to
    heap = list(sites_in(points_to, Placement.HEAP))
    sites = {site.op: site for site in heap if site.node & escapes.repeated}
    if not sites:
        return
    doubts = _doubts(escapes, handovers, union(site.node for site in sites.values()))
    recurring, claimed = _recurring(escapes, doubts), set[Operation]()
    freed = points_to.affected(Effect.FREE)
    escaping_ops = [(op, nodes) for op in points_to.stores if (nodes := escapes.escaping_at(op))]
    looping = {
        op for segment in escapes.points_to.graph.loop_forest.innermost for op in segment.ops
    }

    def decide(site: Site, live: list[SSAValue]) -> Reuse | str:
        shape = site.shape
        if isinstance(meaning := points_to.graph.meanings[site.op], Clones):
            shape = _only_shape(escapes, meaning.reference)
            if not isinstance(shape, Array | Instance):
                return "the class or length of its original is not known"
        if not site.is_collected and not (site.is_plain_buffer or _has_run_time_lengths(site)):
            return "it is neither an object nor a plain buffer"
        recursions = [op for op, needed in recursive_calls.items() if not needed & site.node]
        if site.node & freed:
            frees = [op for op in _frees_of(escapes, site, heap) if op not in claimed]
            if not frees:
                return "it is not freed here, apart from others"
            claimed.update(frees)
            others = union(points_to.objects_of(op.operands[0]) for op in frees) & ~site.node
            is_latest = not others and not site.node & escapes.carried
            return Reuse(site, shape, frees=frees, frees_latest=is_latest, recursions=recursions)
        if not site.node & recurring:
            return "it escapes on every trip that is not cold"
        if site.node & queues:
            return KEEPS_A_QUEUE
        if site.is_collected and _is_left_for_a_zone(escapes, site.node):
            return "it holds objects that a zone could free along with it"
        if site.is_collected and not site.node & points_to.outlasting and looping & set(recursions):
            return "each level of a recursion would hold a spare, and a zone can take it"
        rivals = _rivals(escapes, staleness, site.node, live, can_compare=site.is_collected)
        if rivals is None or len(rivals) >= most_generations:
            return "earlier objects may still be needed when its op runs again"
        own = [op for op, nodes in escaping_ops if nodes & site.node]
        asked = [op for op in own if doubts.get(op, NO_OBJECTS) & site.node]
        # To forget a buffer that nothing frees would only leak it.
        recursions = recursions if site.is_collected else []
        return Reuse(site, shape, rivals, own, asked, frees_latest=True, recursions=recursions)

    for op, live in live_before(escapes, sites):
        yield sites[op], decide(sites[op], live)


def within_frame(
    escapes: FunctionEscapes, frames: Frames, decisions: Iterable[tuple[Site, Reuse | str]]
) -> Iterator[tuple[Site, Reuse | str]]:
    """Takes back what a function that may be in a cycle of calls cannot afford."""
    graph, spares = escapes.points_to.graph, 0
    jumps = cache(lambda: frames.jumps(graph))
    for site, decision in decisions:
        if isinstance(decision, str) or not frames.is_stacked(graph):
            yield site, decision
        # The last spare buffer is freed on return, and a callee's answer comes back in a slot.
        elif jumps().calls and (decision.frees or decision.doubts):
            yield site, BEFORE_A_JUMP
        elif (spares := spares + 1 + len(decision.rivals)) > MOST_HANDLES:
            yield site, "each level of a recursion would have too many spares"
        else:
            yield site, decision


def results_for_reuse(
    escapes: FunctionEscapes,
    handovers: Handovers,
    staleness: Staleness,
    recursive_calls: Collection[Operation],
    most_generations: int,
) -> dict[Operation, Shape]:
    """The calls whose fresh result could be reused if the caller allocated it, and has no zone."""
    points_to = escapes.points_to
    # A recursion would hold the memory for its results at every level, on the way down.
    results = {
        op: (node, shape)
        for op, node, shape in results_in(points_to)
        if node & escapes.repeated and op not in recursive_calls
    }
    if not results:
        return {}
    nodes = union(node for node, _ in results.values())
    recurring = _recurring(escapes, _doubts(escapes, handovers, nodes))
    zoneless = points_to.outlasting | _long_lived(escapes, nodes & escapes.carried)

    def gains(node: ObjectSet, shape: Shape, live: list[SSAValue]) -> bool:
        is_buffer = isinstance(shape, Buffer)
        if node & points_to.affected(Effect.FREE):
            return is_buffer
        rivals = _rivals(escapes, staleness, node, live, can_compare=not is_buffer)
        if rivals is None or len(rivals) >= most_generations or not node & recurring:
            return False
        return is_buffer or (bool(node & zoneless) and not _is_left_for_a_zone(escapes, node))

    calls = live_before(escapes, results)
    return {op: results[op][1] for op, live in calls if gains(*results[op], live)}


def _long_lived(escapes: FunctionEscapes, nodes: ObjectSet) -> ObjectSet:
    """Those that no loop drops within two trips."""
    segments = escapes.points_to.graph.segments
    for header in loop_headers(escapes):
        if made := nodes & union(escapes.made[segments[index]] for index in loop_span(header)):
            nodes &= ~made | outliving_next_trip(escapes, header)
    return nodes


def _doubts(
    escapes: FunctionEscapes, handovers: Handovers, nodes: ObjectSet
) -> dict[Operation, ObjectSet]:
    """For each call, the nodes that escape there only on some paths of the callee."""
    points_to = escapes.points_to
    return {
        op: union(
            node
            for node in points_to.each(escapes.escaping_at(op) & nodes)
            if not node & points_to.made.get(op, NO_OBJECTS)
            and handovers.question(points_to, op, node)
        )
        for op in points_to.bindings
    }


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


def _recurring(escapes: FunctionEscapes, doubts: Mapping[Operation, ObjectSet]) -> ObjectSet:
    """The nodes whose op can come round again, by a warm path on which they do not escape."""
    recurring = NO_OBJECTS

    def over(segment: Segment, unescaped: ObjectSet) -> ObjectSet:
        nonlocal recurring
        for op in segment.ops:
            made = escapes.points_to.made.get(op, NO_OBJECTS)
            recurring |= unescaped & made
            unescaped = (unescaped | made) & (~escapes.escaping_at(op) | doubts.get(op, NO_OBJECTS))
        return NO_OBJECTS if segment.cold else unescaped

    escapes.points_to.graph.forward(NO_OBJECTS, over)
    return recurring


def _rivals(
    escapes: FunctionEscapes,
    staleness: Staleness,
    node: ObjectSet,
    live: list[SSAValue],
    *,
    can_compare: bool,
) -> list[SSAValue] | None:
    """None if an earlier object may be in a cell, or a reference to it cannot be tested."""
    points_to = escapes.points_to
    if not node & escapes.carried:
        return []
    if not can_compare or points_to.contents(union(map(points_to.nodes_of, live))) & node:
        return None
    rivals = [value for value in live if value.type == obj.ref and points_to.nodes_of(value) & node]
    return (
        rivals if staleness.may_compare(escapes, union(map(points_to.nodes_of, rivals))) else None
    )


def _is_left_for_a_zone(escapes: FunctionEscapes, node: ObjectSet) -> bool:
    """What a reused object holds counts as escaped, so no zone could take it, here or above."""
    points_to, owner = escapes.points_to, escapes.points_to.graph.root.parent
    has_callers = isinstance(owner, FuncOp) and not is_public(owner)
    lost = points_to.outer | points_to.leaked if has_callers else points_to.outlasting
    held = points_to.members(points_to.contents(node) & ~lost)
    return not node & lost and any(inner not in points_to.off_heap for inner in held)


def _frees_of(escapes: FunctionEscapes, site: Site, heap: Sequence[Site]) -> Iterator[Operation]:
    """Those that may free its buffer, and can free only whole buffers just like it."""

    def kind(site: Site) -> object:
        return site.shape or (site.result.type, site.op.properties.get("alignment"))

    alike = union(other.node for other in heap if kind(other) == kind(site))
    alike |= escapes.points_to.set_of(UNDEFINED)
    for op in escapes.points_to.accesses:
        if isinstance(meaning := escapes.points_to.graph.meanings[op], Frees):
            nodes = escapes.points_to.nodes_of(meaning.reference)
            is_usable = site.shape is not None or meaning.reference.type == site.result.type
            if nodes & site.node and not nodes & ~alike and is_usable:
                yield op
