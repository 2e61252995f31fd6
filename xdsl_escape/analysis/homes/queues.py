"""Lists that a loop may extend at the back while it drops the front. They belong on the heap.

The collector scans a frame or a zone whole, dead objects too. One dead link there would keep every
later link of a queue, and a program that ran in constant memory would no longer do so.
"""

from collections.abc import Iterator, Sequence

from xdsl.ir import Operation

from xdsl_escape.analysis.calls.graph import Callee
from xdsl_escape.analysis.calls.targets import Targets
from xdsl_escape.analysis.flow_graph import Junction
from xdsl_escape.analysis.graphs import post_order, union
from xdsl_escape.analysis.homes.live import (
    alive_at,
    held_from_outside,
    loop_body,
    loop_headers,
)
from xdsl_escape.analysis.points_to.families import ELEMENTS
from xdsl_escape.analysis.points_to.function import FunctionFlows, Store
from xdsl_escape.analysis.points_to.nodes import Node
from xdsl_escape.analysis.points_to.program import ProgramFlows
from xdsl_escape.analysis.points_to.sets import ALL_OBJECTS, NO_OBJECTS, ObjectSet
from xdsl_escape.analysis.points_to.summaries import image
from xdsl_escape.analysis.points_to.timeline import Timeline
from xdsl_escape.analysis.points_to.value_flow import comes_round, is_read_out_of, stores_into_older

KEEPS_A_QUEUE = "once dead, it would keep the rest of a queue from the collector"


class Queues:
    def __init__(self, program: ProgramFlows):
        self._program = program
        self._nodes: dict[Timeline, ObjectSet] = {}
        self._returned: dict[Callee, set[Node]] = {}
        """The names of the fresh links that each callee hands over."""

    def nodes(self, timeline: Timeline) -> ObjectSet:
        """The links, and whatever may lead to one and be dead while the queue runs."""
        if timeline not in self._nodes:
            for callee in post_order(timeline.flows.called, self._unknown_callees):
                if callee not in self._returned:
                    self._returned[callee] = self._links_from(callee)
        return self._find(timeline)

    def _unknown_callees(self, callee: Callee) -> Sequence[Callee]:
        return () if callee in self._returned else self._program.successors(callee)

    def _links_from(self, callee: Callee) -> set[Node]:
        if isinstance(callee, Targets):
            return {name for to in callee.functions for name in self._returned.get(to, ())}
        if (timeline := self._program.of(callee.body)) is None:
            return set()
        flows = timeline.flows
        names = (image(flows, node) for node in flows.members(self._find(timeline)))
        return {name for name in names if name is not None and name.kind.is_fresh}

    def _find(self, timeline: Timeline) -> ObjectSet:
        if timeline not in self._nodes:
            self._nodes[timeline] = union((*_in_loops(timeline), *self._in_calls(timeline.flows)))
        return self._nodes[timeline]

    def _in_calls(self, flows: FunctionFlows) -> Iterator[ObjectSet]:
        for call, bindings in flows.bindings.items():
            for binding in bindings:
                if links := union(map(binding.objects, self._returned.get(binding.callee, ()))):
                    yield _leading_to(flows, links) & ~flows.operands_of(call) | links


def _in_loops(timeline: Timeline) -> Iterator[ObjectSet]:
    flows = timeline.flows
    links = union(one for one in flows.each(timeline.repeated) if flows.contents(one) & one)
    for header in loop_headers(timeline) if links else ():
        ops = [op for segment in loop_body(header) for op in segment.ops]
        made = union(flows.made.get(op, NO_OBJECTS) for op in ops)
        alive = union(alive_at(timeline, segment) for segment in header.segments)
        growing = _linked_forwards(flows, ops, links & made) & alive
        if growing and _drops_its_front(timeline, header, ops, growing):
            held = union(map(flows.nodes_of, held_from_outside(timeline, header)))
            # The next trip overwrites a temporary, but not a first link that just one trip makes.
            temporary = made & ~alive & ~union(s.containers for s in _late_stores(flows, ops))
            yield growing | _leading_to(flows, growing) & ~held & ~temporary


def _leading_to(
    flows: FunctionFlows, links: ObjectSet, among: ObjectSet = ALL_OBJECTS
) -> ObjectSet:
    return union(node for node in flows.each(among & flows.objects) if flows.reach(node) & links)


def _late_stores(flows: FunctionFlows, ops: list[Operation]) -> Iterator[Store]:
    """Those that may go into an object of an earlier trip."""
    newborn = [op.results[0] for op in ops if op in flows.made and op not in flows.bindings]
    return stores_into_older(flows, ops, newborn)


def _linked_forwards(flows: FunctionFlows, ops: list[Operation], links: ObjectSet) -> ObjectSet:
    """Those of a list in which an older object may get a link to a newer one."""
    aged = union(s.containers & flows.reach(s.values) for s in _late_stores(flows, ops))
    return _leading_to(flows, aged & links, among=links & flows.reach(aged & links))


def _drops_its_front(
    timeline: Timeline, header: Junction, ops: list[Operation], links: ObjectSet
) -> bool:
    flows = timeline.flows
    # What was read from a link is carried round, or kept outside.
    if is_read_out_of(flows, links, (value for to in header.segments for value in to.parameters)):
        return True

    # The latest links take turns in a ring.
    stores = (store for op in ops for store in flows.stores.get(op, ()))
    filled = union(store.containers for store in stores if store.values & links)
    return not _is_anchored(timeline, header, links) or any(
        flows.stored_in(node, ELEMENTS) & links for node in flows.members(filled & ~links)
    )


def _is_anchored(timeline: Timeline, header: Junction, links: ObjectSet) -> bool:
    """Whether some reference may stay with the first link from one trip to the next."""
    flows = timeline.flows
    outside = union(map(flows.nodes_of, held_from_outside(timeline, header)))
    if (flows.reach(outside) | flows.exposed) & links:
        return True
    for position in timeline.liveness.live_positions(header):
        names = (to.parameters[position] for to in header.segments)
        leads_to_links = flows.reach(flows.nodes_of(header.parameters[position])) & links
        if leads_to_links and comes_round(flows, names):
            return True
    return False
