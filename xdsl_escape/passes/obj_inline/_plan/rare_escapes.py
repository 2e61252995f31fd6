"""Finds the *rare* escapes, which some path that is not cold avoids, here or in a callee.

    scf.if %c { obj.store_global %p, @last }         rare, since the other arm keeps %p private

The escape analysis says only that an object may escape. Partial SROA can still free it on the
other paths, so the inliner needs to know whether there are any.
"""

from collections.abc import Iterable, Iterator
from functools import cache

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.calls.functions import is_public
from xdsl_escape.analysis.calls.graph import Callee
from xdsl_escape.analysis.escape.program import ProgramEscapes
from xdsl_escape.analysis.escape.survival import survival
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.nodes import Kind, argument
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.semantics.vocabulary import Returns
from xdsl_escape.support.graphs import post_order, union

_MOST_CALLEES_SEARCHED = 32


class RareEscapes:
    """The rare escapes, read from points-to graphs since the IR may have been edited."""

    def __init__(self, program: ProgramEscapes):
        self._program = program
        self._spared: dict[Callee, list[int]] = {}
        """The positions of the arguments that each function may keep to itself."""
        self._rare_leakers: set[FuncOp] = set()

    def avoidable(self, points_to: PointsTo) -> ObjectSet:
        """Returns the fresh nodes and arguments that some warm path does not hand to others."""
        self._study(self._unseen_callees(points_to))
        # What a private function returns may yet be freed in its callers.
        owner = points_to.graph.root.parent
        is_private = isinstance(owner, FuncOp) and not is_public(owner)
        return self._survivors(points_to, returning_escapes=not is_private)

    def rarely_leaks_result(self, function: FuncOp) -> bool:
        """Returns whether the function's fresh result escapes on some paths, but not on all."""
        self._study([] if function in self._spared else [function])
        return function in self._rare_leakers

    def sites_returned_by(self, function: FuncOp) -> list[Operation]:
        points_to = self._points_to_of(function)
        return [] if points_to is None else self.sites(points_to, points_to.given)

    def sites(self, points_to: PointsTo, nodes: ObjectSet) -> list[Operation]:
        """Returns the allocations behind these nodes, which for a call lie in its callee."""
        found: dict[Operation, None] = {}
        pending, seen = [(points_to, nodes)], set[FuncOp]()
        while pending:
            points_to, nodes = pending.pop()
            found |= dict.fromkeys(points_to.sites(nodes))
            for node in points_to.members(nodes):
                for callee in points_to.callees(node.op) if node.op else ():
                    if callee not in seen and len(seen) < _MOST_CALLEES_SEARCHED:
                        seen.add(callee)
                        if (inner := self._points_to_of(callee)) is not None:
                            pending.append((inner, inner.reach(inner.returned) & ~inner.leaked))
        return list(found)

    def _study(self, functions: Iterable[FuncOp]) -> None:
        below = post_order(functions, lambda f: self._unseen_callees(self._points_to_of(f)))
        for function in below:
            if (points_to := self._points_to_of(function)) is None:
                continue
            spared, outer = self._survivors(points_to, returning_escapes=False), points_to.outer
            self._spared[function] = [
                node.position for node in points_to.members(spared) if node.kind is Kind.ARGUMENT
            ]
            callees = _separate_callees(points_to)
            passes_on = points_to.given & outer and not self._rare_leakers.isdisjoint(callees)
            if passes_on or points_to.given & points_to.leaked & spared & ~outer:
                self._rare_leakers.add(function)

    def _points_to_of(self, function: FuncOp) -> PointsTo | None:
        escapes = self._program.last_known(function)
        return None if escapes is None else escapes.points_to

    def _unseen_callees(self, points_to: PointsTo | None) -> Iterator[FuncOp]:
        callees = () if points_to is None else _separate_callees(points_to)
        return (to for to in callees if to not in self._spared)

    def _survivors(self, points_to: PointsTo, *, returning_escapes: bool) -> ObjectSet:
        """Returns what some warm path keeps private until the function or its trip ends."""

        def escaping_at(op: Operation) -> ObjectSet:
            if op not in points_to.stores:
                return NO_OBJECTS
            is_spared = not returning_escapes and isinstance(points_to.graph.meanings[op], Returns)
            return NO_OBJECTS if is_spared else self._surely_handed_over(points_to, op)

        found = survival(points_to, cache(escaping_at), warm=True)
        return found.leaving() | found.recurring

    def _surely_handed_over(self, points_to: PointsTo, op: Operation) -> ObjectSet:
        outer = points_to.outer
        stored = union(store.values for store in points_to.stores[op] if store.containers & outer)
        spared = union(
            binding.objects(argument(position))
            for binding in points_to.bindings.get(op, ())
            for position in self._spared.get(binding.callee, ())
        )
        return points_to.reach(stored) & ~points_to.reach(spared)


def _separate_callees(points_to: PointsTo) -> Iterator[FuncOp]:
    """Yields the callees that are not part of a join, where nothing could be inlined."""
    return (callee for callee in points_to.called if isinstance(callee, FuncOp))
