"""Finds the op that a leak goes back to: a use of a global, or of unknown code.

An escape path may end at an ordinary store, which leaks only since its container may have leaked.
That in turn may rest on many more such stores, or on a summary that merges two objects.

    %cached = obj.load_global @cache              the source
    %box = arith.select %c, %cached, %mine
    obj.store %item, %box[@Box::@v]               the end of the escape path of %item

So this searches forwards from all sources at once, and gives each object the nearest. Objects and
variables only ever get a source, and keep the first.
"""

from collections import deque
from collections.abc import Iterator

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.points_to.alias_classes import PUBLISHING
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.nodes import WORLD
from xdsl_escape.analysis.points_to.reasons import Step
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.analysis.points_to.solver import EdgeReason, PointsToVariable
from xdsl_escape.analysis.points_to.summaries import Evidence, ResultFact, image
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.support.graphs import post_order, union


class LeakSources:
    """The sources within graphs that have evidence, each searched when it is first asked about."""

    def __init__(self) -> None:
        self._searches: dict[PointsTo, _Search] = {}

    def of(self, points_to: PointsTo, objects: ObjectSet) -> list[Step]:
        """Returns the calls that lead down to the source, and then the source, or nothing."""
        steps: list[Step] = []
        seen: set[Evidence] = set()
        source = self._search(points_to).of(objects)
        while source is not None and source.evidence is not None and source.evidence not in seen:
            seen.add(source.evidence)
            points_to = source.evidence.points_to
            steps.append(Step(source.op, f"the leak goes back into {_name(points_to)}", len(steps)))
            source = self._search(points_to).behind(source.evidence)
        if source is None or source.evidence is not None:
            return []
        noun = _noun(source.op, points_to.graph.meanings[source.op])
        return [*steps, Step(source.op, f"the leak goes back to {noun}", len(steps))]

    def _search(self, points_to: PointsTo) -> "_Search":
        if points_to not in self._searches:
            self._searches[points_to] = _Search(points_to)
        return self._searches[points_to]


class _Search:
    """A source is the reason of an edge. If it has evidence, the real one is in the callee."""

    def __init__(self, points_to: PointsTo):
        self._points_to = points_to
        self._solver = solver = points_to.solver
        self._world = solver.indices[WORLD]
        starts = (variable for variables in solver.sources for variable in variables)
        self._variables = post_order(starts, self._after)
        self._loading = [variable for variable in self._variables if variable.loads]
        self._sources: dict[PointsToVariable, EdgeReason] = {}
        """For each variable that has the world's node."""
        self._leaks: list[tuple[ObjectSet, EdgeReason]] = []
        self._leaked = NO_OBJECTS
        self._queue = deque[PointsToVariable]()
        self._start()
        while self._queue:
            self._spread(self._queue.popleft())

    def of(self, objects: ObjectSet) -> EdgeReason | None:
        return next((source for leaked, source in self._leaks if leaked & objects), None)

    def behind(self, evidence: Evidence) -> EdgeReason | None:
        """Returns the source of a fact in this function's summary."""
        points_to, fact = evidence
        if isinstance(fact, ResultFact):
            holders = {points_to.result_variables[fact.position]}
        elif fact.container == WORLD:
            nodes = (node for node in points_to.nodes if image(points_to, node) == fact.value)
            return self.of(points_to.set_of(*nodes))
        else:
            holders = {
                cell
                for node, cells in zip(self._solver.nodes, self._solver.cells, strict=True)
                if image(points_to, node) == fact.container
                for cell in cells.values()
            }
        direct = (source for holder, source in self._sources.items() if holder in holders)
        # Callers know a fresh object that has leaked only as the world.
        fresh = ObjectSet(union(holder.nodes for holder in holders)) & self._solver.fresh
        return next(direct, None) or self.of(fresh)

    def _after(self, variable: PointsToVariable) -> Iterator[PointsToVariable]:
        yield from variable.edges
        yield from self._solver.selections.get(variable, ())

    def _start(self) -> None:
        points_to = self._points_to
        given = set(self._solver.sources[self._world])
        for op in points_to.graph.meanings:
            for variable in (points_to.variables.get(result) for result in op.results):
                if variable is not None and variable in given:
                    self._reach(variable, EdgeReason(op))
        for variable in self._variables:
            for target, reason in variable.edges.items():
                if reason is not None and self._leaks_by_itself(reason):
                    self._leak(variable.nodes, reason)
                elif reason and reason.evidence and reason.evidence.fact.value == WORLD:
                    self._reach(target, reason)

    def _leaks_by_itself(self, reason: EdgeReason) -> bool:
        if reason.evidence is not None:
            fact = reason.evidence.fact
            return not isinstance(fact, ResultFact) and fact.container == WORLD
        meaning = self._points_to.graph.meanings[reason.op]
        return isinstance(meaning, v.WritesGlobal | None) or reason.op in self._points_to.opaque

    def _spread(self, variable: PointsToVariable) -> None:
        source = self._sources[variable]
        for target in (*self._after(variable), *variable.loads.values()):
            # All that is stored in the world meets there, and nothing is read back from it.
            if target.container != self._world:
                self._reach(target, source)
        for alias_classes, stored in variable.stores.items():
            if alias_classes & PUBLISHING:
                self._leak(stored.nodes, source)

    def _reach(self, variable: PointsToVariable, source: EdgeReason) -> None:
        if variable.nodes >> self._world & 1 and variable not in self._sources:
            self._sources[variable] = source
            self._queue.append(variable)

    def _leak(self, nodes: ObjectSet, source: EdgeReason) -> None:
        points_to = self._points_to
        leaked = points_to.reach(nodes) & points_to.leaked & ~points_to.world
        if not (news := leaked & ~self._leaked):
            return
        self._leaked |= news
        self._leaks.append((news, source))
        # Others may have put their own objects in one that has leaked.
        for variable in self._loading:
            for loaded in variable.loads.values() if variable.nodes & news else ():
                self._reach(loaded, source)


def _noun(op: Operation, meaning: v.Meaning | None) -> str:
    match meaning:
        case v.ReadsGlobal(name):
            return f"a read of the global {name}"
        case v.NamesConstant(name):
            return f"a use of the constant {name}"
        case v.WritesGlobal(name):
            return f"a store in the global {name}"
        case v.Calls(callee):
            return f"a call of {SymbolRefAttr(callee.sym_name)}, which may run unknown code"
        case _:
            return f"{op.name}, which may run unknown code"


def _name(points_to: PointsTo) -> str:
    function = points_to.graph.root.parent
    assert isinstance(function, FuncOp), "only a function has a summary"
    return str(SymbolRefAttr(function.sym_name))
