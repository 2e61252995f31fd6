"""Finds which assignment to a variable reaches a segment, after Cytron et al. (1991).

The work for a variable grows with its assignments, and not with the code that it lives through.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence

from xdsl_escape.analysis.cfg.flow_graph import Edge, FlowGraph, Junction, Segment
from xdsl_escape.support.graphs import Dominators, post_order

_Node = Segment | Junction


class Frontiers:
    """The dominance frontiers. A gate is also reached from before its op, to keep values in."""

    def __init__(self, graph: FlowGraph):
        gates = defaultdict[Segment, list[Junction]](list)
        for junction in graph.junctions:
            if junction.before is not None:
                gates[junction.before].append(junction)

        def successors(node: _Node) -> Sequence[_Node]:
            if isinstance(node, Junction):
                return node.segments
            return [*node.followers, *(edge.target for edge in node.edges), *gates.get(node, ())]

        self.tree = Dominators[_Node](graph.segments[0], successors)
        self.of = defaultdict[_Node, list[Junction]](list)
        for junction in graph.junctions:
            stop = self.tree.parent(junction)
            for edge in junction.edges:
                node = edge.source
                while node is not None and node is not stop and junction not in self.of[node][-1:]:
                    self.of[node].append(junction)
                    node = self.tree.parent(node)


class Reach:
    """The reach of the assignments to one variable, and the junctions where they may meet."""

    def __init__(self, frontiers: Frontiers, assigning: Iterable[Segment | Edge]):
        tree = self._tree = frontiers.tree
        starts = (at.target if isinstance(at, Edge) else at for at in assigning)
        nodes = post_order(starts, lambda node: frontiers.of.get(node, ()))
        self.merges = {node for node in nodes if isinstance(node, Junction)}
        sources = {s for n in nodes for s in (n.segments if isinstance(n, Junction) else [n])}

        # Subtrees nest, so they cut the tree's order into stretches, each with one innermost.
        self._cuts: list[int] = [0]
        self._innermost: list[Segment | None] = [None]
        around: list[tuple[Segment, int]] = []

        def close_before(position: float) -> None:
            while around and around[-1][1] <= position:
                self._cuts.append(around.pop()[1])
                self._innermost.append(around[-1][0] if around else None)

        spans = {source: tree.span(source) for source in sources}
        for source, span in sorted(spans.items(), key=lambda item: item[1].start):
            close_before(span.start)
            around.append((source, span.stop))
            self._cuts.append(span.start)
            self._innermost.append(source)
        close_before(float("inf"))

    def latest_before(self, segment: Segment) -> Segment | None:
        """Returns the segment's nearest dominator that assigns, or that starts at a merge."""
        if (parent := self._tree.parent(segment)) is None:
            return None
        return self._innermost[bisect_right(self._cuts, self._tree.span(parent).start) - 1]
