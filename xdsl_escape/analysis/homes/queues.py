"""Lists that a loop may extend at the back while it drops the front. They belong on the heap.

The collector scans a frame or a zone whole, dead objects too. One dead link there would keep every
later link of a queue, and a program that ran in constant memory would no longer do so.
"""

from collections.abc import Iterator

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation

from xdsl_escape.analysis.flow_graph import Junction
from xdsl_escape.analysis.flows.function import FunctionFlows, Store
from xdsl_escape.analysis.flows.points_to import Holder
from xdsl_escape.analysis.flows.program import ProgramFlows
from xdsl_escape.analysis.flows.summaries import image
from xdsl_escape.analysis.flows.timeline import Timeline
from xdsl_escape.analysis.graphs import post_order, union
from xdsl_escape.analysis.homes.live import (
    alive_at,
    held_from_outside,
    loop_body,
    loop_headers,
)

KEEPS_A_QUEUE = "once dead, it would keep the rest of a queue from the collector"


class Queues:
    def __init__(self, program: ProgramFlows):
        self._program = program
        self._known: dict[Timeline, int] = {}

    def nodes(self, timeline: Timeline) -> int:
        """The links, and whatever may lead to one and be dead while the queue runs."""
        for one in post_order([timeline], self._unknown_callees):
            if one not in self._known:
                self._known[one] = union((*_in_loops(one), *self._in_calls(one.flows)))
        return self._known[timeline]

    def _unknown_callees(self, timeline: Timeline) -> Iterator[Timeline]:
        bindings = () if timeline in self._known else timeline.flows.bindings.values()
        return filter(None, (self._program.of(to.body) for bound in bindings for to in bound))

    def _in_calls(self, flows: FunctionFlows) -> Iterator[int]:
        for call, callees in flows.bindings.items():
            for callee, bound in callees.items():
                if (inner := self._program.of(callee.body)) is None:
                    continue
                nodes = inner.flows.members(self._known.get(inner, 0))
                names = {name for node in nodes if (name := image(inner.flows, node)) in bound}
                links = union(bound[n].nodes for n in names if n is not None and n.kind.is_fresh)
                if links:
                    given = (flows.holders[v].nodes for v in call.operands if v in flows.holders)
                    yield _leading_to(flows, links) & ~union(given) | links


def _in_loops(timeline: Timeline) -> Iterator[int]:
    flows = timeline.flows
    links = union(
        bit
        for node in flows.members(timeline.repeated)
        if flows.contents(bit := flows.points_to.bit(node)) & bit
    )
    for header in loop_headers(timeline) if links else ():
        ops = [op for segment in loop_body(header) for op in segment.ops]
        made = union(flows.made.get(op, 0) for op in ops)
        alive = union(alive_at(timeline, segment) for segment in header.segments)
        growing = _linked_forwards(flows, ops, links & made) & alive
        if growing and _drops_its_front(timeline, header, ops, growing):
            held = union(map(flows.nodes_of, held_from_outside(timeline, header)))
            # The next trip overwrites a temporary, but not a first link that just one trip makes.
            temporary = made & ~alive & ~union(into.nodes for into, _ in _late_stores(flows, ops))
            yield growing | _leading_to(flows, growing) & ~held & ~temporary


def _leading_to(flows: FunctionFlows, links: int, among: int = -1) -> int:
    nodes = map(flows.points_to.bit, flows.members(among & flows.points_to.objects))
    return union(node for node in nodes if flows.reach(node) & links)


def _late_stores(flows: FunctionFlows, ops: list[Operation]) -> Iterator[Store]:
    """Those that may go into an object of an earlier trip."""
    makers = [op for op in ops if op in flows.made]
    newborn = {flows.holders[op.results[0]] for op in makers if op not in flows.bindings}
    newborn.update(
        holder
        for op in makers
        for bound in flows.bindings.get(op, {}).values()
        for node, holder in bound.items()
        if node.kind.is_fresh
    )
    stores = (store for op in ops for store in flows.stores.get(op, ()))
    return (store for store in stores if store.container not in newborn)


def _linked_forwards(flows: FunctionFlows, ops: list[Operation], links: int) -> int:
    """Those of a list in which an older object may get a link to a newer one."""
    aged = union(into.nodes & flows.reach(value.nodes) for into, value in _late_stores(flows, ops))
    return _leading_to(flows, aged & links, among=links & flows.reach(aged & links))


def _drops_its_front(
    timeline: Timeline, header: Junction, ops: list[Operation], links: int
) -> bool:
    flows = timeline.flows
    carried = {flows.holders.get(value) for to in header.segments for value in to.parameters}

    def is_outside(holder: Holder) -> bool:
        return holder.container is not None and not flows.points_to.bit(holder.container) & links

    # What was read from a link is carried round, or kept outside.
    own = (c for node in flows.members(links) for c in flows.points_to.cells.get(node, {}).values())
    readers = post_order((cell for cell in own if cell.nodes & links), lambda holder: holder.edges)
    if any(is_outside(holder) or holder in carried for holder in readers):
        return True

    # The latest links take turns in a ring.
    filled = union(
        into.nodes for op in ops for into, value in flows.stores.get(op, ()) if value.nodes & links
    )
    return not _is_anchored(timeline, header, links) or any(
        cell.nodes & links and not isinstance(family, SymbolRefAttr)
        for node in flows.members(filled & ~links)
        for family, cell in flows.points_to.cells.get(node, {}).items()
    )


def _is_anchored(timeline: Timeline, header: Junction, links: int) -> bool:
    """Whether some reference may stay with the first link from one trip to the next."""
    flows = timeline.flows
    outside = union(map(flows.nodes_of, held_from_outside(timeline, header)))
    if (flows.reach(outside) | flows.exposed) & links:
        return True
    for position in timeline.liveness.live_positions(header):
        names = {flows.holders[to.parameters[position]] for to in header.segments}
        later = post_order((to for name in names for to in name.edges), lambda h: h.edges)
        comes_round = not names.isdisjoint(later)
        if comes_round and flows.reach(flows.nodes_of(header.parameters[position])) & links:
            return True
    return False
