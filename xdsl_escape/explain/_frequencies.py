"""Estimates how often each op runs, for each call that comes into the module.

It follows Wu and Larus (1994), with few heuristics: the arms of a branch share its frequency
equally, cold code gets next to none, and a loop or a cycle of calls multiplies by a fixed factor.
The inliner counts both arms in full, since to miss a hot call costs it more than to inline a rare
one. A ranking must tell an array that grows from the loop that fills it.

    scf.for ... {               1
      %a = obj.alloc @Box       8
      scf.if %c {
        %b = obj.alloc @Box     4
      }
    }
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region

from xdsl_escape.analysis.calls.functions import is_public
from xdsl_escape.analysis.calls.graph import Callee
from xdsl_escape.analysis.calls.targets import Targets
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph, Segment, root_of
from xdsl_escape.analysis.cfg.loops import Loop
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.support.graphs import post_order, strong_components

TRIPS = 8.0
_COLD = 1e-4
# Deep nests would overflow a float.
_HIGHEST = 1e30


class Frequencies:
    """The frequencies of a module, which must not be edited while this is in use."""

    def __init__(self, analyses: Analyses):
        self._analyses = analyses
        self._local: dict[Region, dict[Operation, float]] = {}

    def of(self, op: Operation) -> float:
        if (root := root_of(op)) is None or root.parent is None:
            return 1
        owner = root.parent
        entered = self._entered.get(owner, 0) if isinstance(owner, FuncOp) else self.of(owner)
        return min(entered * self._within(root).get(op, 1), _HIGHEST)

    def _within(self, root: Region) -> dict[Operation, float]:
        if root not in self._local:
            graph = self._analyses.graph_of(root)
            runs = {} if graph is None else _segment_frequencies(graph)
            self._local[root] = {op: runs[segment] for segment in runs for op in segment.ops}
        return self._local[root]

    @cached_property
    def _entered(self) -> dict[Callee, float]:
        functions = self._analyses.functions
        edges = {node: list(self._edges(node)) for node in post_order(functions, self._callees)}

        def callees(node: Callee) -> Iterator[Callee]:
            return (callee for callee, _ in edges[node])

        roots = list(filter(is_public, functions))
        # With nothing public, the module is entered at what nothing in it calls.
        called = {callee for node in edges for callee in callees(node) if callee is not node}
        roots = roots or [function for function in functions if function not in called]
        position = {node: index for index, node in enumerate(post_order(roots, callees)[::-1])}
        entered = defaultdict[Callee, float](float, dict.fromkeys(roots, 1))
        for members in reversed(strong_components(roots, callees)):
            if len(members) > 1 or members[0] in callees(members[0]):
                for member in members:
                    entered[member] *= TRIPS
            for member in sorted(members, key=position.__getitem__):
                for callee, share in edges[member]:
                    if position[callee] > position[member]:
                        entered[callee] = min(entered[callee] + entered[member] * share, _HIGHEST)
        return entered

    def _callees(self, node: Callee) -> Iterator[Callee]:
        return (callee for callee, _ in self._edges(node))

    def _edges(self, node: Callee) -> Iterator[tuple[Callee, float]]:
        """Yields what the node calls, and how often it does each time that it is entered."""
        if isinstance(node, Targets):
            yield from ((function, 1 / len(node.functions)) for function in node.functions)
        elif node.body.blocks and (graph := self._analyses.graph_of(node.body)) is not None:
            for op in graph.calls:
                if callee := self._analyses.program.calls.callee(op, graph.meanings[op]):
                    yield callee, self._within(node.body)[op]


def _segment_frequencies(graph: FlowGraph) -> dict[Segment, float]:
    """Returns how often each segment runs each time that the graph's root does."""
    innermost = graph.loop_forest.innermost
    left = {
        (source, target): _loop_left(innermost.get(source), innermost.get(target))
        for source in graph.segments
        for target in source.successors()
    }
    exits = Counter(loop for (_, target), loop in left.items() if not target.cold)
    arriving = defaultdict[Segment, float](float, dict.fromkeys(graph.segments[:1], 1))
    runs: dict[Segment, float] = {}
    for source in graph.segments:
        is_header = source in innermost and innermost[source].header is source
        runs[source] = min(arriving[source] * (TRIPS if is_header else 1), _HIGHEST)
        targets = dict.fromkeys(source.successors())
        warm = [target for target in targets if source.cold or not target.cold]
        staying = sum(left[source, target] is None for target in warm)
        for target in (target for target in targets if target.index > source.index):
            if target not in warm:
                arriving[target] += runs[source] * _COLD
            elif (loop := left[source, target]) is None:
                arriving[target] += runs[source] / staying
            else:
                # A loop is left as often as it is entered.
                arriving[target] += min(arriving[loop.header] / (exits[loop] or 1), runs[source])
    return runs


def _loop_left(source: Loop[Segment] | None, target: Loop[Segment] | None) -> Loop[Segment] | None:
    """Returns the outermost loop that an edge between these loops leaves."""
    left = None
    while source is not None and source is not target:
        if target is not None and target.depth > source.depth:
            target = target.parent
        else:
            left, source = source, source.parent
    return left
