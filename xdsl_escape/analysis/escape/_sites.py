"""Names the objects of a whole module by the ops that allocate them.

Each function's points-to graph has names of its own for what comes from its callers and callees.
This follows those names to the allocations, for all the calls of a function together.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypeAlias

from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation, Region, SSAValue

from xdsl_escape.analysis.calls.class_flow import ClassFlow
from xdsl_escape.analysis.calls.functions import is_public
from xdsl_escape.analysis.cfg.flow_graph import root_of
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.nodes import Kind, Node
from xdsl_escape.analysis.points_to.sets import ObjectSet
from xdsl_escape.support.graphs import bits, strong_components, union

if TYPE_CHECKING:
    from xdsl_escape.analysis.manager import Analyses

_Name: TypeAlias = tuple[PointsTo, Node] | None
"""A node of one function, or None for all that unknown code and the globals can reach."""


class Sites:
    def __init__(self, analyses: Analyses):
        flow = analyses.refine_targets()
        self._graphs = {root: one.points_to for root, one in analyses.analysed().items()}
        self._entries = _entries_of(analyses, flow)
        self._calls = defaultdict[Operation | None, list[tuple[PointsTo, Operation]]](list)
        for graph in self._graphs.values():
            for op in graph.bindings:
                for callee in graph.callees(op):
                    self._calls[callee].append((graph, op))

        names = [name for graph in self._graphs.values() for name in _names(graph, graph.objects)]
        edges = {name: list(self._stands_for(name)) for name in (None, *names)}
        self._sites: list[Operation | None] = [None]
        self._masks: dict[_Name, int] = {}
        for component in strong_components(edges, edges.__getitem__):
            mask = union(self._masks.get(to, 0) for name in component for to in edges[name])
            for name in component:
                if name is None:
                    mask |= 1
                elif name[1].kind is Kind.SITE:
                    mask |= 1 << len(self._sites)
                    self._sites.append(name[1].op)
            self._masks |= dict.fromkeys(component, mask)

    def of(self, reference: SSAValue) -> Sequence[Operation | None]:
        """Returns the allocations, with None for a constant or what unknown code has made."""
        root: Region | None = root_of(reference.owner)
        graph = None if root is None else self._graphs.get(root)
        names = [None] if graph is None else _names(graph, graph.objects_of(reference))
        return [self._sites[bit] for bit in bits(union(map(self._masks.__getitem__, names)))]

    def _stands_for(self, name: _Name) -> Iterator[_Name]:
        if name is None:
            for root, graph in self._graphs.items():
                is_entry = root.parent in self._entries or not isinstance(root.parent, FuncOp)
                yield from _names(graph, graph.outlasting if is_entry else graph.leaked)
            return
        graph, node = name
        if node.kind in (Kind.WORLD, Kind.READ_ONLY):
            yield None
        elif node.kind.is_outer:
            function = graph.graph.root.parent
            if function in self._entries or function not in self._calls:
                yield None
            for caller, call in self._calls.get(function, ()):
                given = caller.objects_of(call.operands[node.position])
                found = given if node.kind is Kind.ARGUMENT else caller.reach(given)
                yield from _names(caller, found)
        elif node.kind is not Kind.SITE and node.op is not None:
            for callee in filter(None, (self._graphs.get(f.body) for f in graph.callees(node.op))):
                made = callee.given if node.kind is Kind.RETURNED else callee.outlasting
                yield from _names(callee, made & callee.objects & ~callee.outer)


def _entries_of(analyses: Analyses, flow: ClassFlow | None) -> set[FuncOp]:
    """Returns the functions that unknown code may call, or code that could not be analysed."""
    if len(analyses.analysed()) < len(analyses.roots):
        return set(analyses.functions)
    if flow is not None:
        return flow.exposed
    ops = (op for part in analyses.inventory.parts() for op in part.ops)
    calls = Counter(op.callee.string_value() for op in ops if isinstance(op, CallOp))
    otherwise_named = analyses.inventory.names() - calls
    return {f for f in analyses.functions if is_public(f) or f.sym_name.data in otherwise_named}


def _names(graph: PointsTo, nodes: ObjectSet) -> list[_Name]:
    return [(graph, node) for node in graph.members(nodes)]
