"""Which of the objects that a function hands to its callers are sure to die in one of them."""

from collections.abc import Iterator, Mapping

from xdsl.dialects.func import FuncOp

from xdsl_escape.analysis.call_graph import is_public
from xdsl_escape.analysis.call_sites import call_site
from xdsl_escape.analysis.flows.nodes import WORLD, Node
from xdsl_escape.analysis.flows.summaries import HELD, RETURNED, image
from xdsl_escape.analysis.flows.timeline import Timeline
from xdsl_escape.analysis.graphs import post_order, union

_Output = tuple[FuncOp, Node]


def dying_in_callers(timelines: Mapping[FuncOp, Timeline]) -> dict[FuncOp, int]:
    """The nodes of each function that outlast it, and that a caller's zone could take."""
    sources: dict[_Output, list[_Output]] = {}
    lost = [(f, name) for f in timelines if is_public(f) for name in (RETURNED, HELD)]
    called = set[FuncOp]()
    for function, timeline in timelines.items():
        flows = timeline.flows
        for call, callees in flows.bindings.items():
            called.update(callees)
            for node in flows.members(flows.made.get(call, 0)):
                outputs = [(callee, node._replace(op=None)) for callee in callees]
                if (name := image(flows, node)) == WORLD or call_site(flows, call) is None:
                    lost += outputs
                elif name is not None:
                    sources.setdefault((function, name), []).extend(outputs)
    escaping = set(post_order(lost, lambda output: sources.get(output, ())))

    def dying(function: FuncOp) -> Iterator[int]:
        flows = timelines[function].flows
        for node in flows.members(flows.outlasting if function in called else 0):
            name = image(flows, node)
            if name in (RETURNED, HELD) and (function, name) not in escaping:
                yield flows.points_to.bit(node)

    return {function: union(dying(function)) for function in timelines}
