"""Which allocations in loops could take over the memory of an earlier object of their own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.flow_graph import Segment
from xdsl_escape.analysis.flows.nodes import Effect
from xdsl_escape.analysis.flows.timeline import Timeline
from xdsl_escape.analysis.graphs import union
from xdsl_escape.analysis.homes.live import live_before
from xdsl_escape.analysis.homes.sites import Site, sites_in
from xdsl_escape.semantics.vocabulary import Allocates, Frees, Home


@dataclass(frozen=True)
class Reuse:
    site: Site
    rivals: Sequence[SSAValue] = ()
    """The references that may hold one of its earlier objects as it runs. Nothing else does."""
    escapes: Sequence[Operation] = ()
    frees: Sequence[Operation] = ()
    """If there are any, a buffer becomes spare when it is freed, and in no other way."""


def plan_reuse(timeline: Timeline, most_generations: int) -> Iterator[tuple[Site, Reuse | str]]:
    """For each allocation in a loop: how, or else why not."""
    flows = timeline.flows
    heap = list(sites_in(flows, Home.HEAP))
    sites = {
        site.op: site
        for site in heap
        if site.node & timeline.repeated and isinstance(flows.graph.meanings[site.op], Allocates)
    }
    if not sites:
        return
    recurring, claimed = _recurring(timeline), set[Operation]()
    freed = flows.affected(Effect.FREE)
    escapes = [(op, nodes) for op in flows.stores if (nodes := timeline.escaping_at(op))]

    def decide(site: Site, live: list[SSAValue]) -> Reuse | str:
        if not site.is_collected and not site.is_plain_buffer:
            return "it is neither an object nor a buffer of plain, constant shape"
        if site.node & freed:
            frees = [op for op in _frees_of(timeline, site, heap) if op not in claimed]
            claimed.update(frees)
            return Reuse(site, frees=frees) if frees else "it is not freed here, apart from others"
        if not site.node & recurring:
            return "it escapes on every trip that is not cold"
        if not site.node & flows.outlasting and _holds_private_objects(timeline, site):
            return "it holds objects that a zone could free along with it"
        rivals = _rivals(timeline, site, live)
        if rivals is None or len(rivals) >= most_generations:
            return "earlier objects may still be needed when its op runs again"
        return Reuse(site, rivals, [op for op, nodes in escapes if nodes & site.node])

    for op, live in live_before(timeline, sites):
        yield sites[op], decide(sites[op], live)


def _recurring(timeline: Timeline) -> int:
    """The nodes whose op can come round again, by a warm path on which they do not escape."""
    recurring = 0

    def over(segment: Segment, unescaped: int) -> int:
        nonlocal recurring
        for op in segment.ops:
            made = timeline.flows.made.get(op, 0)
            recurring |= unescaped & made
            unescaped = (unescaped | made) & ~timeline.escaping_at(op)
        return 0 if segment.cold else unescaped

    timeline.flows.graph.forward(0, over)
    return recurring


def _rivals(timeline: Timeline, site: Site, live: list[SSAValue]) -> list[SSAValue] | None:
    """None if an earlier object may be in a cell, or a reference to it cannot be tested."""
    flows = timeline.flows
    if not site.node & timeline.carried:
        return []
    if not site.is_collected or flows.contents(union(map(flows.nodes_of, live))) & site.node:
        return None
    rivals = [value for value in live if flows.nodes_of(value) & site.node]
    return None if timeline.may_be_stale(union(map(flows.nodes_of, rivals))) else rivals


def _holds_private_objects(timeline: Timeline, site: Site) -> bool:
    flows = timeline.flows
    held = flows.members(flows.contents(site.node) & ~flows.outlasting)
    return site.is_collected and any(node not in flows.off_heap for node in held)


def _frees_of(timeline: Timeline, site: Site, heap: Sequence[Site]) -> Iterator[Operation]:
    """Those that may free its buffer, and can free only whole buffers just like it."""
    alike = union(other.node for other in heap if other.shape == site.shape)
    for op in timeline.flows.accesses:
        if isinstance(meaning := timeline.flows.graph.meanings[op], Frees):
            nodes = timeline.flows.nodes_of(meaning.reference)
            if nodes & site.node and not nodes & ~alike:
                yield op
