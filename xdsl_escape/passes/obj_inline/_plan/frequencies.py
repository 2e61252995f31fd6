"""Guesses at how often code runs, for each call that comes into the module.

A loop or a call cycle multiplies by a fixed factor, and cold code never runs. Both arms of a branch
count in full, since halving at each test would make the code after many checks seem rare.
"""

from collections.abc import Iterator, Sequence

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.calls.functions import is_public
from xdsl_escape.analysis.calls.graph import Callee, CallGraph
from xdsl_escape.analysis.calls.targets import Targets
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph, Segment
from xdsl_escape.analysis.cfg.sound_graphs import SoundGraphs
from xdsl_escape.support.graphs import strong_components

TRIPS = 8.0
_HIGHEST = 1e30
_DEEPEST_LOOP = 6


def local_frequency(graph: FlowGraph, segment: Segment) -> float:
    """Returns how often the segment runs each time that the graph's root does."""
    return 0 if segment.cold else TRIPS ** min(graph.loop_forest.depth(segment), _DEEPEST_LOOP)


class Frequencies:
    """The frequencies of functions and calls, as the functions were when it was made."""

    def __init__(self, functions: Sequence[FuncOp], graphs: SoundGraphs, calls: CallGraph):
        self.of_calls: dict[Operation, float] = {}
        self._entered: dict[Callee, float] = {}
        sites = {function: list(_calls_in(function, graphs, calls)) for function in functions}
        onward: dict[Callee, list[tuple[Callee, float]]] = {}
        for function, own in sites.items():
            onward[function] = [(callee, share) for _, callee, share in own]
            for _, callee, _ in own:
                if isinstance(callee, Targets) and callee not in onward:
                    onward[callee] = [(to, 1 / len(callee.functions)) for to in callee.functions]

        # What nothing here calls is public, or has its address taken.
        called = {callee for edges in onward.values() for callee, _ in edges}
        arriving: dict[Callee, float] = {f: 1 for f in functions if is_public(f) or f not in called}

        def callees(node: Callee) -> list[Callee]:
            return [callee for callee, _ in onward.get(node, ())]

        for members in reversed(strong_components(functions, callees)):
            frequency = sum(arriving.get(member, 0) for member in members)
            if len(members) > 1 or members[0] in callees(members[0]):
                frequency *= TRIPS
            for member in members:
                self._entered[member] = frequency = min(frequency, _HIGHEST)
                for callee, share in onward.get(member, ()):
                    arriving[callee] = arriving.get(callee, 0) + frequency * share
        for function, own in sites.items():
            self.of_calls.update((op, self._entered[function] * share) for op, _, share in own)

    def of_function(self, function: FuncOp) -> float:
        return self._entered[function]


def _calls_in(
    function: FuncOp, graphs: SoundGraphs, calls: CallGraph
) -> Iterator[tuple[Operation, Callee, float]]:
    if (graph := graphs.graph_of(function.body)) is not None:
        for op, segment in graph.calls.items():
            if (callee := calls.callee(op, graph.meanings[op])) is not None:
                yield op, callee, local_frequency(graph, segment)
