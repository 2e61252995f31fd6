"""Lists that a loop may both extend and consume. They belong on the heap.

The collector scans a frame or a zone whole, dead objects too. One dead link there would keep every
later link of a queue, and a program that ran in constant memory would no longer do so.
"""

from xdsl_escape.analysis.flows.points_to import Holder
from xdsl_escape.analysis.flows.timeline import Timeline
from xdsl_escape.analysis.graphs import post_order, union
from xdsl_escape.analysis.homes.live import alive_at, loop_headers, loop_span


def queue_nodes(timeline: Timeline) -> int:
    flows, queues = timeline.flows, 0
    links = union(
        bit
        for node in flows.members(timeline.repeated)
        if flows.contents(bit := flows.points_to.bit(node)) & bit
    )
    for header in loop_headers(timeline) if links else ():
        body = (flows.graph.segments[index] for index in loop_span(header))
        alive = union(alive_at(timeline, segment) for segment in header.segments)
        growing = links & alive & union(timeline.made[segment] for segment in body)
        carried = {flows.holders.get(value) for to in header.segments for value in to.parameters}

        # The front moves on when what was read from a link is carried round, or kept outside.
        for holder in _readers(timeline, growing):
            container = holder.container
            is_outside = container is not None and not flows.points_to.bit(container) & growing
            if is_outside or holder in carried:
                fronts = map(flows.points_to.bit, flows.members(holder.nodes))
                queues |= union(front for front in fronts if flows.reach(front) & growing)
    return queues


def _readers(timeline: Timeline, links: int) -> list[Holder]:
    points_to = timeline.flows.points_to
    cells = (c for node in points_to.members(links) for c in points_to.cells.get(node, {}).values())
    return post_order((cell for cell in cells if cell.nodes & links), lambda holder: holder.edges)
