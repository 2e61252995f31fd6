"""Analyses a module as if no pass had moved or reused an object.

The ops that do so have no model, which keeps later passes away from them. Taken for unknown code,
they would make objects seem to leak that the user's program never lets out.

    %moved = obj.heapify %p                 the same object as %p
    %again = obj.reuse %spare as @Box       another object of the allocation that made %spare
"""

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Region

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.dialects import obj
from xdsl_escape.semantics.vocabulary import Aliases


class UnplacedAnalyses(Analyses):
    def __init__(self, module: ModuleOp):
        self._amended: set[FlowGraph] = set()
        super().__init__(module, with_evidence=True)

    def graph_of(self, root: Region) -> FlowGraph | None:
        if (graph := super().graph_of(root)) is not None and graph not in self._amended:
            self._amended.add(graph)
            for op in graph.meanings:
                if isinstance(op, obj.HeapifyOp | obj.ReuseOp | obj.ReuseArrayOp):
                    graph.meanings[op] = Aliases(op.operands[0])
        return graph
