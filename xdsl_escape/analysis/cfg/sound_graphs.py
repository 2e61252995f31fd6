"""Caches the flow graphs of regions in SSA form. The region of an unknown op need not be."""

from xdsl.dialects.func import FuncOp
from xdsl.ir import Region

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.analysis.cfg.verify import flow_graph_if_sound


class SoundGraphs:
    """A cache that checks each root once, as our edits keep SSA form, and rebuilds after edits."""

    def __init__(self) -> None:
        self.ops_in_graphs = 0
        """The size of all graphs built so far. Each pass takes time in proportion."""
        self._is_sound: dict[Region, bool] = {}
        self._graphs: dict[Region, FlowGraph] = {}

    def graph_of(self, root: Region) -> FlowGraph | None:
        """Returns the flow graph, or None for a region that is empty or not in SSA form."""
        if root in self._graphs:
            return self._graphs[root]
        if root in self._is_sound:
            graph = FlowGraph(root) if self._is_sound[root] else None
        else:
            graph = flow_graph_if_sound(root) if root.first_block else None
            self._is_sound[root] = graph is not None
        self.ops_in_graphs += len(graph.meanings) if graph else 0
        # Any other root changes with what is around it, or with the functions that it holds.
        if graph is not None and isinstance(root.parent, FuncOp):
            self._graphs[root] = graph
        return graph

    def is_sound(self, root: Region) -> bool:
        return self._is_sound[root] if root in self._is_sound else self.graph_of(root) is not None

    def note_edit(self, root: Region) -> None:
        self._graphs.pop(root, None)

    def rebuilt(self, root: Region) -> FlowGraph:
        """Returns a new graph for a sound root that has just been edited."""
        self.note_edit(root)
        graph = self.graph_of(root)
        assert graph is not None
        return graph
