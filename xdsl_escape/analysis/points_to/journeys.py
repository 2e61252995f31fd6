"""Follows an object through the whole module: down into callees, and up into callers."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import dropwhile
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.calls.functions import is_public
from xdsl_escape.analysis.flow_graph import root_of, root_regions
from xdsl_escape.analysis.graphs import post_order, union
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to import chains
from xdsl_escape.analysis.points_to.call_sites import call_site
from xdsl_escape.analysis.points_to.chains import Need, Step
from xdsl_escape.analysis.points_to.function import FunctionFlows
from xdsl_escape.analysis.points_to.nodes import Effect, Kind, Node, argument
from xdsl_escape.analysis.points_to.program import Shortfall
from xdsl_escape.analysis.points_to.sets import ObjectSet
from xdsl_escape.analysis.points_to.summaries import image
from xdsl_escape.semantics import describe
from xdsl_escape.semantics import vocabulary as v


class _Stop(NamedTuple):
    """A function that the object passes through, and its nodes there."""

    flows: FunctionFlows
    objects: ObjectSet


class Journeys:
    """The module must not be edited while this is in use."""

    def __init__(self, module: ModuleOp):
        self._module = module
        self._program = Analyses(module, with_evidence=True).program
        self._lockers: dict[FunctionFlows, list[tuple[Operation, ObjectSet, Node | None]]] = {}

    def escape(self, reference: SSAValue) -> list[Step]:
        """The way to the furthest place that it may get to. Empty if no other function sees it."""
        if (start := self._start(reference)) is None:
            return []
        return self._onward(start) or self._into_a_call(start)

    def shortfalls(self, reference: SSAValue) -> dict[Operation | None, Shortfall]:
        """The spent budgets of its own function, and of those that it is passed to."""
        roots = [root] if (root := root_of(reference.owner)) is not None else []
        if (start := self._start(reference)) is not None:
            flows, objects = start
            calls = (op for op in flows.bindings if flows.reach(flows.operands_of(op)) & objects)
            roots += (callee.body for op in calls for callee in flows.callees(op))
        return {root.parent: spent for root in roots if (spent := self._program.shortfall(root))}

    def way_to(self, reference: SSAValue, need: Need) -> list[Step]:
        """The way to an op of the same function, and on from there."""
        op, last = need.op, Step(need.op, need.text)
        if (start := self._start(reference)) is None:
            return [last]
        before = chains.way_to(*start, op.operands)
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

    def returned_with(self, site: Operation) -> list[Operation]:
        """The other allocations of its function, of its shape, that may be the same result."""
        if (start := self._start(site.results[0])) is None:
            return []
        flows, objects = start
        results = union(nodes for nodes in flows.results.values() if nodes & objects)
        shapes = flows.shapes.get(Node(Kind.SITE, site))
        return [
            node.op
            for node in flows.members(results & ~objects)
            if node.kind is Kind.SITE and node.op is not None and flows.shapes[node] == shapes
        ]

    def _of_container(self, container: SSAValue) -> list[Step]:
        if (stop := self._start(container)) is None:
            return []
        fresh = stop.objects & ~stop.flows.outer
        return self._onward(_Stop(stop.flows, fresh)) if fresh else []

    def locks(self, reference: SSAValue) -> list[Operation]:
        """The ops that may lock it, other than through a global."""
        if (start := self._start(reference)) is None:
            return []
        found: dict[Operation, None] = {}

        def callees(stop: _Stop) -> Iterator[_Stop]:
            for op, nodes, alias in self._lockers_in(stop.flows):
                if not nodes & stop.objects:
                    continue
                meaning = stop.flows.graph.meanings[op]
                if isinstance(meaning, v.Locks) and meaning.change > 0:
                    found[op] = None
                elif alias is not None and alias.position >= 0:
                    for flows in self._callees(stop.flows, op):
                        yield _Stop(flows, self._named(stop.flows, op, flows, alias))

        post_order(self._upwards(start), callees)
        return list(found)

    def _named(
        self, caller: FunctionFlows, call: Operation, callee: FunctionFlows, name: Node
    ) -> ObjectSet:
        """The callee's nodes that a name in its summary, or in a join, may stand for."""
        function = callee.graph.root.parent
        assert isinstance(function, FuncOp)
        if name.kind is Kind.ARGUMENT or (summary := self._program.summary(function)) is None:
            return callee.set_of(name)
        loaded = [n for n in callee.nodes if (n.kind, n.position) == (name.kind, name.position)]
        is_own = call_site(caller, call) is not None
        return callee.set_of(*(n for n in loaded if not is_own or summary.name_of(n) == name))

    def _lockers_in(self, flows: FunctionFlows) -> list[tuple[Operation, ObjectSet, Node | None]]:
        if flows not in self._lockers:
            self._lockers[flows] = [
                (op, access.nodes, access.alias)
                for op, accesses in flows.accesses.items()
                for access in accesses
                if Effect.LOCK in access.effect
            ]
        return self._lockers[flows]

    def _start(self, reference: SSAValue) -> _Stop | None:
        timeline = self._program.around(reference.owner)
        if timeline is None or not timeline.flows.follows(reference):
            return None
        return _Stop(timeline.flows, timeline.flows.objects_of(reference))

    @cached_property
    def _callers(self) -> dict[Operation | None, list[tuple[FunctionFlows, Operation]]]:
        callers = defaultdict[Operation | None, list[tuple[FunctionFlows, Operation]]](list)
        for root in reversed(root_regions(self._module)):
            if (timeline := self._program.of(root)) is not None:
                for call in timeline.flows.bindings:
                    for callee in timeline.flows.callees(call):
                        callers[callee].append((timeline.flows, call))
        return callers

    def _callees(self, flows: FunctionFlows, call: Operation) -> list[FunctionFlows]:
        timelines = (self._program.of(callee.body) for callee in flows.callees(call))
        return [timeline.flows for timeline in timelines if timeline is not None]

    def _upwards(self, start: _Stop) -> dict[_Stop, tuple[_Stop, Operation] | None]:
        """Nearest first, each with the stop and call that lead to it. Each is visited once."""
        previous: dict[_Stop, tuple[_Stop, Operation] | None] = {start: None}
        queue = deque([start])
        while queue:
            flows, objects = stop = queue.popleft()
            images = (image(flows, node) for node in flows.members(objects))
            kinds = {seen.kind for seen in images if seen is not None and seen.kind.is_fresh}
            for caller, call in self._callers[flows.graph.root.parent] if kinds else ():
                nodes = caller.set_of(*(Node(kind, call) for kind in kinds))
                if nodes and (above := _Stop(caller, nodes)) not in previous:
                    previous[above] = stop, call
                    queue.append(above)
        return previous

    def _onward(self, start: _Stop, skip_own: bool = False) -> list[Step]:
        """To a leak, or else out of the module, or else to the caller in which it ends."""
        previous = self._upwards(start)
        end = min(previous, key=_urgency)
        flows, objects = end
        if objects & flows.leaked:
            steps = chains.why_leaked(flows, objects)
        else:
            steps = chains.why_outlasting(flows, objects)
            function = flows.graph.root.parent
            if steps and isinstance(function, FuncOp) and is_public(function):
                steps.append(Step(function, f"{_name(function)} is public, so any code may get it"))
        if skip_own and end == start:
            return steps[-1:] if steps and steps[-1].op is flows.graph.root.parent else []
        while (link := previous[end]) is not None:
            if steps and steps[0].op is link[1]:
                # The way out of the callee is told from where the object starts.
                steps = [*dropwhile(_is_in_a_callee, steps[1:])]
            steps.insert(0, _arrival(end, link[1]))
            end = link[0]
            if not (skip_own and end == start):
                steps[:0] = chains.why_outlasting(*end)
        return steps

    def _into_a_call(self, start: _Stop) -> list[Step]:
        if not (steps := chains.why_passed(*start)):
            return []
        call = steps[-1].op
        return [*steps[:-1], Step(call, chains.use_by(call, describe(call)))]

    def _leak_in_callee(self, stop: _Stop, call: Operation) -> Sequence[Step]:
        """Empty unless a callee leaks an argument that is, or holds, the object."""
        positions = [
            position
            for position, value in enumerate(call.operands)
            if stop.flows.follows(value)
            and stop.flows.reach(stop.flows.objects_of(value)) & stop.objects
        ]
        for flows in self._callees(stop.flows, call):
            passed = union(flows.set_of(argument(i)) for i in positions)
            if leaked := passed & flows.leaked:
                return [replace(s, depth=s.depth + 1) for s in chains.why_leaked(flows, leaked)]
        return ()


def _is_in_a_callee(step: Step) -> bool:
    return step.depth > 0


def _urgency(stop: _Stop) -> int:
    flows, objects = stop
    if objects & flows.leaked:
        return 0
    if not objects & flows.outlasting:
        return 2
    function = flows.graph.root.parent
    return 1 if isinstance(function, FuncOp) and is_public(function) else 3


def _arrival(stop: _Stop, call: Operation) -> Step:
    flows, objects = stop
    function = flows.graph.root.parent
    caller = _name(function) if isinstance(function, FuncOp) else "its caller"
    is_result = any(node.kind is Kind.RETURNED for node in flows.members(objects))
    text = f"received by {caller}" + ("" if is_result else " inside another object")
    return Step(call, text if objects & flows.outlasting else f"{text}, and goes no further up")


def _name(function: FuncOp) -> str:
    return str(SymbolRefAttr(function.sym_name))
