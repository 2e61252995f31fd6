"""What is known of a module, kept from one pass to the next until one of them edits it."""

from collections.abc import Callable
from functools import cached_property

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Region

from xdsl_escape.analysis.flow_graph import root_regions
from xdsl_escape.analysis.flows.program import ProgramFlows
from xdsl_escape.analysis.homes.recursion import Recursion
from xdsl_escape.analysis.homes.stale import Staleness
from xdsl_escape.analysis.sound_graphs import SoundGraphs
from xdsl_escape.semantics.vocabulary import Meaning


class Analyses(SoundGraphs):
    """Each is worked out when it is first asked for."""

    def __init__(self, module: ModuleOp):
        super().__init__()
        self.module = module
        self.edits = 0
        self._originals: dict[FuncOp, FuncOp] = {}

    @cached_property
    def roots(self) -> list[Region]:
        """Inner ones first."""
        return root_regions(self.module)

    @cached_property
    def functions(self) -> list[FuncOp]:
        return [root.parent for root in reversed(self.roots) if isinstance(root.parent, FuncOp)]

    @cached_property
    def program(self) -> ProgramFlows:
        return ProgramFlows(self)

    @cached_property
    def recursion(self) -> Recursion:
        return Recursion(self.program.calls, self.functions)

    @cached_property
    def staleness(self) -> Staleness:
        """Kept through edits. Asked again, it would take a move to the heap for a leak."""
        return Staleness(filter(None, map(self.program.of, self.roots)))

    def has(self, test: Callable[[Meaning | None], bool]) -> bool:
        """Whether any op that a pass could work on has such a meaning."""
        graphs = filter(None, map(self.graph_of, self.roots))
        return any(any(map(test, graph.meanings.values())) for graph in graphs)

    def original_of(self, function: FuncOp) -> FuncOp:
        """The user's function, of which this may be a specialised copy."""
        return self._originals.get(function, function)

    def note_copy(self, copy: FuncOp, source: FuncOp) -> None:
        self._originals[copy] = self.original_of(source)

    def note_edit(self, root: Region | None = None) -> None:
        super().note_edit(root)
        self.edits += 1
        for name in ("roots", "functions", "program", "recursion"):
            vars(self).pop(name, None)
