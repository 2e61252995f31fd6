"""Keeps the analyses of a module across passes. An edit costs only what it can change.

A pass says what it has edited, added or erased before it asks the next question. Its edits must
keep what the program does, since the classes found for a receiver are kept too.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region

from xdsl_escape.analysis.calls.class_flow import ClassFlow
from xdsl_escape.analysis.calls.closed_world import find_class_flow
from xdsl_escape.analysis.calls.graph import CallGraph
from xdsl_escape.analysis.calls.pinned import has_pinned_flow, pinned_read_only
from xdsl_escape.analysis.cfg.flow_graph import holds_only_symbols, root_of
from xdsl_escape.analysis.cfg.sound_graphs import SoundGraphs
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.escape.program import ProgramEscapes
from xdsl_escape.analysis.escape.recursion import Recursion
from xdsl_escape.analysis.escape.staleness import Staleness
from xdsl_escape.analysis.frames import Frames
from xdsl_escape.analysis.inventory import Inventory
from xdsl_escape.semantics.vocabulary import Meaning


class Analyses(SoundGraphs):
    """The analyses of one module, each worked out when it is first asked for."""

    def __init__(self, module: ModuleOp, *, with_evidence: bool = False):
        """Keeps evidence if `points_to.reasons` is to follow escape paths into callees."""
        super().__init__()
        self.module = module
        self.inventory = Inventory(module)
        self.edits = 0
        self._calls = CallGraph()
        self._program = ProgramEscapes(self, self._calls, with_evidence=with_evidence)
        self._has_class_flow = False
        self._last_edits: dict[Region, int] = {}
        self._originals: dict[FuncOp, FuncOp] = {}

    @property
    def work(self) -> int:
        """The work so far, in units of about the time that one op takes in one analysis."""
        return self.ops_in_graphs + self._program.work

    @cached_property
    def roots(self) -> list[Region]:
        """The root regions that hold code, inner ones first."""
        roots = [self.module.body, *(r for part in self.inventory.parts() for r in part.roots)]
        return [root for root in reversed(roots) if not holds_only_symbols(root)]

    @cached_property
    def functions(self) -> list[FuncOp]:
        return [root.parent for root in reversed(self.roots) if isinstance(root.parent, FuncOp)]

    @property
    def program(self) -> ProgramEscapes:
        if not self._has_class_flow:
            self.refine_targets()
        return self._program

    @cached_property
    def recursion(self) -> Recursion:
        return Recursion(self.program.calls, self.functions)

    @cached_property
    def frames(self) -> Frames:
        return Frames(self.program.calls, lambda: self.functions, self.original_of)

    @cached_property
    def staleness(self) -> Staleness:
        """The stale references as first found. Later, a move to the heap would look like a leak."""
        return Staleness(self.program.of(function.body) for function in self.functions)

    def refine_targets(self) -> ClassFlow | None:
        """Finds the class flow afresh. Once callees are inlined, it tells their calls apart."""
        self._has_class_flow = True
        if has_pinned_flow(self.module):
            ops = (op for part in self.inventory.parts() for op in part.ops)
            self._calls.read_only |= pinned_read_only(ops)
            return None
        hierarchy = self._calls.hierarchy_of(self.module)
        flow = find_class_flow(self.module, hierarchy, self.inventory, self)
        if flow is None:
            return None
        improved = self._calls.narrow(flow.targets())
        known, self._calls.read_only = self._calls.read_only, flow.read_only()
        improved += (value.op for value in self._calls.read_only - known)
        for root in filter(None, dict.fromkeys(map(root_of, improved))):
            self._forget_facts(root)
        return flow

    def analysed(self) -> dict[Region, FunctionEscapes]:
        """Returns the escapes of each root that is not unknown code, outer roots first."""
        found = ((root, self.program.of(root)) for root in reversed(self.roots))
        return {root: escapes for root, escapes in found if escapes is not None}

    def has(self, test: Callable[[Meaning | None], bool]) -> bool:
        """Returns whether any op that a pass could work on has such a meaning."""
        graphs = filter(None, map(self.graph_of, self.roots))
        return any(any(map(test, graph.meanings.values())) for graph in graphs)

    def last_edit(self, root: Region) -> int:
        """Returns what `edits` was just after the last edit that could have changed the root."""
        return self._last_edits.get(root, 0) if isinstance(root.parent, FuncOp) else self.edits

    def original_of(self, function: FuncOp) -> FuncOp:
        """Returns the user's function, of which this may be a specialised copy."""
        return self._originals.get(function, function)

    def note_copies(self, copies: Mapping[Operation, Operation]) -> None:
        """Takes the copy of each op of a function, before either is edited."""
        self._calls.note_copies(copies)
        source, copy = next(iter(copies.items()))
        if isinstance(source, FuncOp) and isinstance(copy, FuncOp) and copy.parent is not None:
            self._originals[copy] = self.original_of(source)
            self._is_sound[copy.body] = self.is_sound(source.body)

    def note_edit(self, root: Region) -> None:
        self.edits += 1
        for region in _regions_around(root):
            super().note_edit(region)
            if region.parent is not None:
                self.inventory.note_edit(region.parent)
            if isinstance(region.parent, FuncOp):
                self._last_edits[region] = self.edits
        self._forget_facts(root)
        for name in ("roots", "functions"):
            vars(self).pop(name, None)

    def note_edit_at(self, op: Operation) -> None:
        root = root_of(op)
        assert root is not None
        self.note_edit(root)

    def note_erased(self, functions: Iterable[FuncOp]) -> None:
        for function in functions:
            self.note_edit(function.body)
            self._program.note_erased(function.body)

    def _forget_facts(self, root: Region) -> None:
        vars(self).pop("recursion", None)
        for region in _regions_around(root):
            self._program.note_edit(region)
            if isinstance(region.parent, FuncOp):
                self._calls.note_edit(region.parent)


def _regions_around(region: Region | None) -> Iterable[Region]:
    while region is not None:
        yield region
        region = region.parent_region()
