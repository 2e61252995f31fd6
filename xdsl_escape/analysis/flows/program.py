"""The flows of a whole module, computed callee first and only when asked for."""

from collections import deque

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, Region

from xdsl_escape.analysis.call_graph import CallGraph
from xdsl_escape.analysis.flow_graph import FlowGraph, root_of
from xdsl_escape.analysis.flows.constraints import solve_flows
from xdsl_escape.analysis.flows.function import FunctionFlows
from xdsl_escape.analysis.flows.summaries import Summary, facts_of
from xdsl_escape.analysis.flows.timeline import Timeline
from xdsl_escape.analysis.graphs import post_order, strong_components
from xdsl_escape.analysis.sound_graphs import SoundGraphs


class ProgramFlows:
    """Regions stand for their functions, so that those of ops with no model fit in too."""

    def __init__(self, graphs: SoundGraphs | None = None):
        self.calls = CallGraph()
        self._source = graphs
        self._graphs: dict[Region, FlowGraph | None] = {}
        self._callees: dict[Region, list[Region]] = {}
        self._callers: dict[Region, dict[Region, None]] = {}
        self._summaries: dict[Region, Summary] = {}
        self._timelines: dict[Region, Timeline] = {}

    def of(self, root: Region) -> Timeline | None:
        """With the flows. None for a region that is empty or not in SSA form: unknown code."""
        if root not in self._timelines and self._graph(root) is not None:
            for component in strong_components([root], self._unsolved_callees):
                self._solve(component)
        return self._timelines.get(root)

    def around(self, node: Operation | Block) -> Timeline | None:
        return None if (root := root_of(node)) is None else self.of(root)

    def summary(self, function: FuncOp) -> Summary | None:
        return None if self.of(function.body) is None else self._summaries[function.body]

    def invalidate(self, op: Operation) -> None:
        """Forget what is within the op, and all that calls it."""
        edited = [region for inner in op.walk() for region in inner.regions]
        for root in post_order(edited, lambda root: self._callers.get(root, ())):
            self._summaries.pop(root, None)
            self._timelines.pop(root, None)
        for root in edited:
            self._graphs.pop(root, None)
            for callee in self._callees.pop(root, ()):
                del self._callers[callee][root]

    def _graph(self, root: Region) -> FlowGraph | None:
        if root not in self._graphs:
            graph = self._graphs[root] = (self._source or SoundGraphs()).graph_of(root)
            meanings = () if graph is None else graph.meanings.items()
            called = (to.body for op, meaning in meanings for to in self.calls.targets(op, meaning))
            self._callees[root] = list(dict.fromkeys(called))
            for callee in self._callees[root]:
                self._callers.setdefault(callee, {})[root] = None
        return self._graphs[root]

    def _unsolved_callees(self, root: Region) -> list[Region]:
        unsolved = (callee for callee in self._callees[root] if callee not in self._timelines)
        return [callee for callee in unsolved if self._graph(callee) is not None]

    def _solve(self, component: list[Region]) -> None:
        """Summaries start empty and only grow, over a finite set of facts."""
        self._summaries.update((root, {}) for root in component)
        members, waiting, queue = set(component), set(component), deque(component)
        while queue:
            waiting.remove(root := queue.popleft())
            summary = self._summaries[root]
            flows, known = self._flows(root), len(summary)
            self._timelines[root] = Timeline(flows)
            for fact in facts_of(flows):
                summary.setdefault(fact, flows)
            for caller in self._callers.get(root, ()) if len(summary) > known else ():
                if caller in members and caller not in waiting:
                    waiting.add(caller)
                    queue.append(caller)

    def _flows(self, root: Region) -> FunctionFlows:
        graph = self._graphs[root]
        assert graph is not None
        return solve_flows(graph, self.calls, lambda callee: self._summaries.get(callee.body))
