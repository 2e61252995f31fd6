"""Lists that a loop may extend at the back while it drops the front. They belong on the heap.

The collector scans a frame or a zone whole, dead objects too. One dead link there would keep every
later link of a queue, and a program that ran in constant memory would no longer do so.
"""

from collections.abc import Iterator, Sequence

from xdsl.ir import Operation

from xdsl_escape.analysis.calls.graph import Callee
from xdsl_escape.analysis.calls.targets import Targets
from xdsl_escape.analysis.cfg.flow_graph import Junction
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.escape.program import ProgramEscapes
from xdsl_escape.analysis.points_to.alias_classes import ELEMENTS
from xdsl_escape.analysis.points_to.graph import PointsTo, Store
from xdsl_escape.analysis.points_to.nodes import Node
from xdsl_escape.analysis.points_to.sets import ALL_OBJECTS, NO_OBJECTS, ObjectSet
from xdsl_escape.analysis.points_to.summaries import image
from xdsl_escape.analysis.points_to.value_flow import comes_round, is_read_out_of, stores_into_older
from xdsl_escape.passes.placement.live import (
    alive_at,
    held_from_outside,
    loop_body,
    loop_headers,
)
from xdsl_escape.support.graphs import post_order, union

KEEPS_A_QUEUE = "once dead, it would keep the rest of a queue from the collector"


class Queues:
    def __init__(self, program: ProgramEscapes):
        self._program = program
        self._nodes: dict[FunctionEscapes, ObjectSet] = {}
        self._returned: dict[Callee, set[Node]] = {}
        """The names of the fresh links that each callee hands over."""

    def nodes(self, escapes: FunctionEscapes) -> ObjectSet:
        """The links, and whatever may lead to one and be dead while the queue runs."""
        if escapes not in self._nodes:
            for callee in post_order(escapes.points_to.called, self._unknown_callees):
                if callee not in self._returned:
                    self._returned[callee] = self._links_from(callee)
        return self._find(escapes)

    def _unknown_callees(self, callee: Callee) -> Sequence[Callee]:
        return () if callee in self._returned else self._program.successors(callee)

    def _links_from(self, callee: Callee) -> set[Node]:
        if isinstance(callee, Targets):
            return {name for to in callee.functions for name in self._returned.get(to, ())}
        if (escapes := self._program.of(callee.body)) is None:
            return set()
        points_to = escapes.points_to
        names = (image(points_to, node) for node in points_to.members(self._find(escapes)))
        return {name for name in names if name is not None and name.kind.is_fresh}

    def _find(self, escapes: FunctionEscapes) -> ObjectSet:
        if escapes not in self._nodes:
            self._nodes[escapes] = union((*_in_loops(escapes), *self._in_calls(escapes.points_to)))
        return self._nodes[escapes]

    def _in_calls(self, points_to: PointsTo) -> Iterator[ObjectSet]:
        for call, bindings in points_to.bindings.items():
            for binding in bindings:
                if links := union(map(binding.objects, self._returned.get(binding.callee, ()))):
                    yield _leading_to(points_to, links) & ~points_to.operands_of(call) | links


def _in_loops(escapes: FunctionEscapes) -> Iterator[ObjectSet]:
    points_to = escapes.points_to
    links = union(one for one in points_to.each(escapes.repeated) if points_to.contents(one) & one)
    for header in loop_headers(escapes) if links else ():
        ops = [op for segment in loop_body(header) for op in segment.ops]
        made = union(points_to.made.get(op, NO_OBJECTS) for op in ops)
        alive = union(alive_at(escapes, segment) for segment in header.segments)
        growing = _linked_forwards(points_to, ops, links & made) & alive
        if growing and _drops_its_front(escapes, header, ops, growing):
            held = union(map(points_to.nodes_of, held_from_outside(escapes, header)))
            # The next trip overwrites a temporary, but not a first link that just one trip makes.
            temporary = made & ~alive & ~union(s.containers for s in _late_stores(points_to, ops))
            yield growing | _leading_to(points_to, growing) & ~held & ~temporary


def _leading_to(points_to: PointsTo, links: ObjectSet, among: ObjectSet = ALL_OBJECTS) -> ObjectSet:
    return union(
        node for node in points_to.each(among & points_to.objects) if points_to.reach(node) & links
    )


def _late_stores(points_to: PointsTo, ops: list[Operation]) -> Iterator[Store]:
    """Those that may go into an object of an earlier trip."""
    newborn = [op.results[0] for op in ops if op in points_to.made and op not in points_to.bindings]
    return stores_into_older(points_to, ops, newborn)


def _linked_forwards(points_to: PointsTo, ops: list[Operation], links: ObjectSet) -> ObjectSet:
    """Those of a list in which an older object may get a link to a newer one."""
    aged = union(s.containers & points_to.reach(s.values) for s in _late_stores(points_to, ops))
    return _leading_to(points_to, aged & links, among=links & points_to.reach(aged & links))


def _drops_its_front(
    escapes: FunctionEscapes, header: Junction, ops: list[Operation], links: ObjectSet
) -> bool:
    points_to = escapes.points_to
    # What was read from a link is carried round, or kept outside.
    if is_read_out_of(
        points_to, links, (value for to in header.segments for value in to.parameters)
    ):
        return True

    # The latest links take turns in a ring.
    stores = (store for op in ops for store in points_to.stores.get(op, ()))
    filled = union(store.containers for store in stores if store.values & links)
    return not _is_anchored(escapes, header, links) or any(
        points_to.stored_in(node, ELEMENTS) & links for node in points_to.members(filled & ~links)
    )


def _is_anchored(escapes: FunctionEscapes, header: Junction, links: ObjectSet) -> bool:
    """Whether some reference may stay with the first link from one trip to the next."""
    points_to = escapes.points_to
    outside = union(map(points_to.nodes_of, held_from_outside(escapes, header)))
    if (points_to.reach(outside) | points_to.exposed) & links:
        return True
    for position in escapes.liveness.live_positions(header):
        names = (to.parameters[position] for to in header.segments)
        leads_to_links = points_to.reach(points_to.nodes_of(header.parameters[position])) & links
        if leads_to_links and comes_round(points_to, names):
            return True
    return False
