"""Finds an object's escape path through the whole module: down into callees, and up into callers.

Each step is an op of the module as it is now, and follows an edge of a points-to graph.

    %p = obj.alloc @Box                     in @make
    func.return %p                          returned
    %q = func.call @make()                  received by @main
    obj.store_global %q, @last              stored in the global @last
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cache, cached_property
from itertools import dropwhile
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.calls.functions import is_public
from xdsl_escape.analysis.cfg.flow_graph import root_of, root_regions
from xdsl_escape.analysis.escape.program import Shortfall
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to import reasons
from xdsl_escape.analysis.points_to.call_sites import call_site
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.leak_sources import LeakSources
from xdsl_escape.analysis.points_to.nodes import Effect, Kind, Node, argument
from xdsl_escape.analysis.points_to.reasons import Need, Step
from xdsl_escape.analysis.points_to.sets import ObjectSet
from xdsl_escape.analysis.points_to.summaries import image
from xdsl_escape.dialects import obj
from xdsl_escape.explain._frequencies import Frequencies
from xdsl_escape.semantics import describe
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.support.graphs import ops_of, post_order, union


class Arrival(Step):
    """The step at which a caller gets the object."""


class Ending(Enum):
    STAYS = auto()
    IN_A_CALLER = auto()
    PUBLIC = auto()
    LEAKS = auto()


class Way(NamedTuple):
    steps: list[Step]
    ending: Ending
    function: str
    """The function in which it ends."""
    source: Sequence[Step] = ()
    """The way down to the use of a global or of unknown code that a leak goes back to."""


class _Stop(NamedTuple):
    """A function that the object passes through, and its nodes there."""

    points_to: PointsTo
    objects: ObjectSet


_Previous = dict[_Stop, tuple[_Stop, Operation] | None]
"""The stop in the callee, and the call, that lead to each stop. The first stop has none."""

_LEAKED, _PUBLIC, _STAYS, _GOES_ON = range(4)


class EscapePaths:
    """The escape paths of one module, which must not be edited while this is in use."""

    def __init__(self, module: ModuleOp):
        self._module = module
        analyses = Analyses(module, with_evidence=True)
        self._program = analyses.program
        self._leak_sources = LeakSources()
        # Many allocations take the same way up through a large program.
        self._above, self._last_steps = cache(self._stops_above), cache(_last_steps)
        self.frequencies = Frequencies(analyses)
        self._lockers: dict[PointsTo, list[tuple[Operation, ObjectSet, Node | None]]] = {}

    def escape(self, reference: SSAValue) -> list[Step]:
        """Returns the path to the furthest place that the object gets to, outside its function."""
        if (start := self._start(reference)) is None:
            return []
        return self._onward(start) or self._into_a_call(start)

    def busiest_way(self, reference: SSAValue) -> Way:
        """Returns the path up through the callers that run most, to where it leaks or stays."""
        if (start := self._start(reference)) is None:
            return Way([], Ending.STAYS, "")
        previous: _Previous = {start: None}
        end, pending = start, [start]
        while pending:
            stop = pending.pop()
            urgency, above = _urgency(stop), self._above(stop)
            if urgency in (_LEAKED, _STAYS) or (urgency == _PUBLIC and not above):
                end = stop
                break
            for call, onward in sorted(above, key=lambda link: self.frequencies.of(link[0])):
                if onward not in previous:
                    previous[onward] = stop, call
                    pending.append(onward)
        else:
            end = min(previous, key=_urgency)
        endings = {_LEAKED: Ending.LEAKS, _PUBLIC: Ending.PUBLIC}
        ending = endings.get(_urgency(end), Ending.STAYS if end == start else Ending.IN_A_CALLER)
        function = end.points_to.graph.root.parent
        name = _name(function) if isinstance(function, FuncOp) else "its caller"
        source = self._leak_sources.of(*end) if ending is Ending.LEAKS else ()
        return Way(_from_start(previous, end, [*self._last_steps(end)]), ending, name, source)

    def shortfalls(self, reference: SSAValue) -> dict[Operation | None, Shortfall]:
        """Returns the spent budgets of the object's function, and of those it is passed to."""
        roots = [root] if (root := root_of(reference.owner)) is not None else []
        if (start := self._start(reference)) is not None:
            points_to, objects = start
            calls = (
                op
                for op in points_to.bindings
                if points_to.reach(points_to.operands_of(op)) & objects
            )
            roots += (callee.body for op in calls for callee in points_to.callees(op))
        return {root.parent: spent for root in roots if (spent := self._program.shortfall(root))}

    def way_to(self, reference: SSAValue, need: Need) -> list[Step]:
        """Returns the path to an op of the same function, and on from there."""
        op, last = need.op, Step(need.op, need.text)
        if (start := self._start(reference)) is None:
            return [last]
        before = reasons.way_to(*start, op.operands)
        if not need.is_use:
            return [*before, last]
        if within := self._leak_in_callee(start, op):
            return [*before, last, *within]
        whole = self._onward(start)
        if any(step.op is op and not step.depth for step in whole):
            return whole
        match describe(op):
            case v.Returns():
                return [*before, last, *self._onward(start, skip_own=True)]
            case v.Writes(container) if container.owner is not reference.owner:
                return [*before, last, *self._of_container(container)]
            case _:
                return [*before, last]

    def way_to_release(self, reference: SSAValue, op: Operation) -> list[Step]:
        """Returns the path to an op, here or in a caller, for which the object's zone releases."""
        if isinstance(op, obj.ZoneReleaseOp):
            return [Step(op, "its zone is released here")]
        start, escapes = self._start(reference), self._program.around(op)
        if start is not None and escapes is not None:
            use, previous = reasons.use_by(op, describe(op)), self._upwards(start)
            for stop in previous:
                if stop.points_to is escapes.points_to and stop.objects & escapes.escaping_at(op):
                    if stop == start:
                        return self.way_to(reference, Need(op, use, is_use=True))
                    steps = [*reasons.way_to(*stop, op.operands), Step(op, use)]
                    return _from_start(previous, stop, [*steps, *self._leak_in_callee(stop, op)])
        return [Step(op, "another object of its zone escapes here")]

    def cause_of_release(self, release: obj.ZoneReleaseOp) -> Operation:
        """Returns the op near the release that lets an object escape, or else the release."""
        if (escapes := self._program.around(release)) is None or release.parent is None:
            return release
        ops = ops_of(release.parent)
        at = ops.index(release)
        # A call that adds to the zone, and hands that out too, is followed by the release.
        calls = [op for op in ops[:at] if not isinstance(op, obj.ZoneReleaseOp)][-1:]
        calls = [op for op in calls if release.zone in op.operands]
        return next(filter(escapes.escaping_at, [*calls, *ops[at:]]), release)

    def returned_with(self, site: Operation) -> list[Operation]:
        """Returns the function's other allocations of this shape that may be the same result."""
        if (start := self._start(site.results[0])) is None:
            return []
        points_to, objects = start
        results = union(nodes for nodes in points_to.results.values() if nodes & objects)
        shapes = points_to.shapes.get(Node(Kind.SITE, site))
        return [
            node.op
            for node in points_to.members(results & ~objects)
            if node.kind is Kind.SITE and node.op is not None and points_to.shapes[node] == shapes
        ]

    def _of_container(self, container: SSAValue) -> list[Step]:
        if (stop := self._start(container)) is None:
            return []
        fresh = stop.objects & ~stop.points_to.outer
        return self._onward(_Stop(stop.points_to, fresh)) if fresh else []

    def locks(self, reference: SSAValue) -> list[Operation]:
        """Returns the ops that may lock the object, other than through a global."""
        if (start := self._start(reference)) is None:
            return []
        found: dict[Operation, None] = {}

        def callees(stop: _Stop) -> Iterator[_Stop]:
            for op, nodes, alias in self._lockers_in(stop.points_to):
                if not nodes & stop.objects:
                    continue
                meaning = stop.points_to.graph.meanings[op]
                if isinstance(meaning, v.Locks) and meaning.change > 0:
                    found[op] = None
                elif alias is not None and alias.position >= 0:
                    for points_to in self._callees(stop.points_to, op):
                        yield _Stop(points_to, self._named(stop.points_to, op, points_to, alias))

        post_order(self._upwards(start), callees)
        return list(found)

    def _named(self, caller: PointsTo, call: Operation, callee: PointsTo, name: Node) -> ObjectSet:
        """Returns the callee's nodes that a name in its summary, or in a join, may stand for."""
        function = callee.graph.root.parent
        assert isinstance(function, FuncOp)
        if name.kind is Kind.ARGUMENT or (summary := self._program.summary(function)) is None:
            return callee.set_of(name)
        loaded = [n for n in callee.nodes if (n.kind, n.position) == (name.kind, name.position)]
        is_own = call_site(caller, call) is not None
        return callee.set_of(*(n for n in loaded if not is_own or summary.name_of(n) == name))

    def _lockers_in(self, points_to: PointsTo) -> list[tuple[Operation, ObjectSet, Node | None]]:
        if points_to not in self._lockers:
            self._lockers[points_to] = [
                (op, access.nodes, access.alias)
                for op, accesses in points_to.accesses.items()
                for access in accesses
                if Effect.LOCK in access.effect
            ]
        return self._lockers[points_to]

    def _start(self, reference: SSAValue) -> _Stop | None:
        escapes = self._program.around(reference.owner)
        if escapes is None or not escapes.points_to.follows(reference):
            return None
        return _Stop(escapes.points_to, escapes.points_to.objects_of(reference))

    @cached_property
    def _callers(self) -> dict[Operation | None, list[tuple[PointsTo, Operation]]]:
        callers = defaultdict[Operation | None, list[tuple[PointsTo, Operation]]](list)
        for root in reversed(root_regions(self._module)):
            if (escapes := self._program.of(root)) is not None:
                for call in escapes.points_to.bindings:
                    for callee in escapes.points_to.callees(call):
                        callers[callee].append((escapes.points_to, call))
        return callers

    def _callees(self, points_to: PointsTo, call: Operation) -> list[PointsTo]:
        analysed = (self._program.of(callee.body) for callee in points_to.callees(call))
        return [escapes.points_to for escapes in analysed if escapes is not None]

    def _upwards(self, start: _Stop) -> _Previous:
        """Returns the first stop and those in its callers, nearest first."""
        previous: _Previous = {start: None}
        queue = deque([start])
        while queue:
            for call, above in self._above(stop := queue.popleft()):
                if above not in previous:
                    previous[above] = stop, call
                    queue.append(above)
        return previous

    def _stops_above(self, stop: _Stop) -> Sequence[tuple[Operation, _Stop]]:
        """Returns each call that gives the object to a caller, and the stop there."""
        points_to, objects = stop
        images = (image(points_to, node) for node in points_to.members(objects))
        names = {seen for seen in images if seen is not None and seen.kind.is_fresh}
        return [
            (call, _Stop(caller, nodes))
            for caller, call in (self._callers[points_to.graph.root.parent] if names else ())
            if (nodes := caller.set_of(*(name._replace(op=call) for name in names)))
        ]

    def _onward(self, start: _Stop, skip_own: bool = False) -> list[Step]:
        """Returns the path to a leak, or else out of the module, or else to the last caller."""
        previous = self._upwards(start)
        end = min(previous, key=_urgency)
        steps = [*self._last_steps(end)]
        if skip_own and end == start:
            return steps[-1:] if steps and steps[-1].op is end.points_to.graph.root.parent else []
        return _from_start(previous, end, steps, skip_own)

    def _into_a_call(self, start: _Stop) -> list[Step]:
        if not (steps := reasons.why_passed(*start)):
            return []
        call = steps[-1].op
        return [*steps[:-1], Step(call, reasons.use_by(call, describe(call)))]

    def _leak_in_callee(self, stop: _Stop, call: Operation) -> Sequence[Step]:
        """Returns the path in a callee that leaks an argument which is, or holds, the object."""
        positions = [
            position
            for position, value in enumerate(call.operands)
            if stop.points_to.follows(value)
            and stop.points_to.reach(stop.points_to.objects_of(value)) & stop.objects
        ]
        for points_to in self._callees(stop.points_to, call):
            passed = union(points_to.set_of(argument(i)) for i in positions)
            if leaked := passed & points_to.leaked:
                return [
                    replace(s, depth=s.depth + 1) for s in reasons.why_leaked(points_to, leaked)
                ]
        return ()


def _last_steps(end: _Stop) -> list[Step]:
    """Returns the steps by which the object leaks in the last function, or leaves it."""
    points_to, objects = end
    if objects & points_to.leaked:
        return reasons.why_leaked(points_to, objects)
    steps = reasons.why_outlasting(points_to, objects)
    function = points_to.graph.root.parent
    if steps and isinstance(function, FuncOp) and is_public(function):
        steps.append(Step(function, f"{_name(function)} is public, so any code may get it"))
    return steps


def _from_start(
    previous: _Previous, end: _Stop, steps: list[Step], skip_own: bool = False
) -> list[Step]:
    """Returns the steps in `end`, after those by which the object is returned to there."""
    while (link := previous[end]) is not None:
        if steps and steps[0].op is link[1]:
            # The way out of the callee is told from where the object starts.
            steps = [*dropwhile(lambda step: step.depth > 0, steps[1:])]
        steps.insert(0, Arrival(link[1], _arrival(end, link[1]).text))
        end = link[0]
        if not (skip_own and previous[end] is None):
            steps[:0] = reasons.why_outlasting(*end)
    return steps


def _urgency(stop: _Stop) -> int:
    points_to, objects = stop
    if objects & points_to.leaked:
        return _LEAKED
    if not objects & points_to.outlasting:
        return _STAYS
    function = points_to.graph.root.parent
    return _PUBLIC if isinstance(function, FuncOp) and is_public(function) else _GOES_ON


def _arrival(stop: _Stop, call: Operation) -> Step:
    points_to, objects = stop
    function = points_to.graph.root.parent
    caller = _name(function) if isinstance(function, FuncOp) else "its caller"
    kinds = {node.kind for node in points_to.members(objects)}
    text = f"received by {caller}" + ("" if Kind.RETURNED in kinds else " inside another object")
    if kinds == {Kind.THROWN}:
        text = f"thrown into {caller}"
    return Step(call, text if objects & points_to.outlasting else f"{text}, and goes no further up")


def _name(function: FuncOp) -> str:
    return str(SymbolRefAttr(function.sym_name))
