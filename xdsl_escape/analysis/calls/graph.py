"""The call graph. An invoke leads to its `Targets`, and they lead to the methods.

So a hundred invokes of a hundred methods take two hundred edges, and not ten thousand.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, OpResult

from xdsl_escape.analysis.calls.functions import is_defined
from xdsl_escape.analysis.calls.pinned import pinned_receivers
from xdsl_escape.analysis.calls.targets import Hierarchy, Selector, Targets
from xdsl_escape.dialects.obj.symbols import enclosing_module
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.vocabulary import Calls, Dispatches, Meaning
from xdsl_escape.support.graphs import cycles_of, nested_ops, post_order

Callee: TypeAlias = FuncOp | Targets


class CallGraph:
    """The call graph, read on demand. Without class flow, an invoke may reach any class."""

    def __init__(self) -> None:
        self.read_only: set[OpResult] = set()
        """The references that the class flow has found to be so."""
        self._hierarchies: dict[ModuleOp, Hierarchy] = {}
        self._targets: dict[Operation, Targets] = {}
        self._callees: dict[FuncOp, list[Callee]] = {}

    def hierarchy_of(self, module: ModuleOp) -> Hierarchy:
        if module not in self._hierarchies:
            self._hierarchies[module] = Hierarchy(module)
        return self._hierarchies[module]

    def targets(self, invoke: Operation, method: str) -> Targets:
        if (targets := self._targets.get(invoke)) is None:
            module = enclosing_module(invoke)
            assert module is not None, "an invoke is resolved in the module around it"
            selector = Selector.of(invoke, method)
            targets = self.hierarchy_of(module).targets(selector, pinned_receivers(invoke))
        return targets

    def callee(self, op: Operation, meaning: Meaning | None) -> Callee | None:
        if isinstance(meaning, Calls):
            return meaning.callee
        return self.targets(op, meaning.method) if isinstance(meaning, Dispatches) else None

    def successors(self, node: Callee) -> Sequence[Callee]:
        """Returns what the node calls directly, without declarations."""
        if isinstance(node, Targets):
            return list(filter(is_defined, node.functions))
        if node not in self._callees:
            called = dict.fromkeys(self.callee(op, describe(op)) for op in nested_ops(node))
            self._callees[node] = [
                to for to in called if isinstance(to, Targets) or (to and is_defined(to))
            ]
        return self._callees[node]

    def reachable(self, callees: Iterable[Callee]) -> set[FuncOp]:
        """Returns these functions, and all that they may call at any depth."""
        return {node for node in post_order(callees, self.successors) if isinstance(node, FuncOp)}

    def dispatched(self, entries: Iterable[FuncOp]) -> set[FuncOp]:
        """Returns the methods of every invoke that these functions may come to."""
        nodes = post_order(entries, self.successors)
        return {method for node in nodes if isinstance(node, Targets) for method in node.functions}

    def cycles(self, functions: Iterable[FuncOp]) -> list[list[Callee]]:
        return cycles_of(functions, self.successors)

    def narrow(self, targets: Mapping[Operation, Targets]) -> list[Operation]:
        """Adopts the targets from a class flow, and returns the invokes that they change."""
        changed = [op for op, new in targets.items() if self._targets.get(op) is not new]
        self._targets.update(targets)
        return changed

    def note_copies(self, copies: Mapping[Operation, Operation]) -> None:
        """Gives each copy the targets and read-only results of its original, which still hold."""
        known = self._targets
        known.update([(new, known[old]) for old, new in copies.items() if old in known])
        pairs = (zip(old.results, new.results, strict=True) for old, new in copies.items())
        self.read_only.update([new for pair in pairs for old, new in pair if old in self.read_only])

    def note_edit(self, function: FuncOp) -> None:
        self._callees.pop(function, None)
