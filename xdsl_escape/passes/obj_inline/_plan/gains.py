"""Guesses which objects might go, if a call that touches them were inlined.

That is so of a fresh object that SROA can replace, and that escapes rarely or never. This only
guides the choice of calls, so a wrong guess costs code size and nothing else.
"""

from functools import cached_property
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.nodes import Kind, Node
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.passes.obj_inline._plan.frequencies import TRIPS, local_frequency
from xdsl_escape.passes.obj_inline._plan.rare_escapes import RareEscapes
from xdsl_escape.semantics import describe, is_reference
from xdsl_escape.semantics.vocabulary import Clones, Inspects, WritesGlobal
from xdsl_escape.support.graphs import union

# The default of obj-partial-sroa's `max-cells`.
_LARGEST_ARRAY = 64


class Freed(NamedTuple):
    nodes: ObjectSet
    maker: FuncOp | None = None
    """A callee whose result counts too. That may have escaped, so it has no node of its own."""
    call: Operation | None = None


class Gains:
    """The gains in one root region, and at the calls that are inlined into it afterwards."""

    def __init__(self, points_to: PointsTo, rare_escapes: RareEscapes, frequency: float):
        """Takes a guess at how often the root runs, as `frequency`."""
        self.points_to = points_to
        self._frequency = frequency
        self._rare_escapes = rare_escapes
        self._inherited: dict[SSAValue, ObjectSet] = {}

    def freed_by(self, call: Operation, callee: FuncOp) -> Freed | None:
        taken = union(map(self._objects, call.operands))
        given = union(map(self._objects, call.results)) & ~self._sites
        thrown = self.points_to.from_throws
        if nodes := self._freeable((taken | given) & ~thrown) | given & thrown & self._handled:
            return Freed(nodes)
        is_private = any(is_reference(r.type) and not _is_published(r, call) for r in call.results)
        is_freed = is_private and self._rare_escapes.rarely_leaks_result(callee)
        return Freed(NO_OBJECTS, callee, call) if is_freed else None

    def freed_by_cold(self, call: Operation) -> Freed | None:
        """Returns the exceptions that a cold call fills in or reads, if they are handled here.

        Any other object can be made for the call by partial SROA, at no cost to warm paths.
        """
        nodes = union(map(self._objects, call.operands)) & self._sites
        nodes |= union(map(self._objects, call.results)) & ~self._sites
        nodes &= self._made_cold & self._replaceable & ~self.points_to.from_throws
        return Freed(nodes) if nodes and (nodes := nodes & self._handled) else None

    def freed_receivers(self, call: Operation) -> Freed | None:
        """Returns the receivers, if following them from field to field comes to an end."""
        points_to, receivers = self.points_to, self._objects(call.operands[0])
        if receivers & points_to.outer:
            return None
        for node in points_to.members(receivers):
            if points_to.reach(points_to.stored_in(node)) & points_to.set_of(node):
                return None
        return Freed(nodes) if (nodes := self._freeable(receivers)) else None

    def replace(self, result: SSAValue, value: SSAValue) -> None:
        if not self.points_to.follows(value):
            self._inherited[value] = self._objects(result)

    def sites(self, freed: Freed) -> list[Operation]:
        if freed.maker is not None:
            return self._rare_escapes.sites_returned_by(freed.maker)
        return self._rare_escapes.sites(self.points_to, freed.nodes)

    def allocations(self, freed: Freed) -> float:
        """Returns a guess at how many objects are freed, which is at least one."""
        graph = self.points_to.graph
        nodes = self.points_to.members(freed.nodes & ~self.points_to.from_throws)
        makers = filter(None, dict.fromkeys([freed.call, *(node.op for node in nodes)]))
        segments = map(graph.segment_of.get, makers)
        runs = sum(1 if at is None else local_frequency(graph, at) for at in segments)
        return max(self._frequency * runs, 1)

    def _objects(self, value: SSAValue) -> ObjectSet:
        if self.points_to.follows(value):
            return self.points_to.objects_of(value)
        return self._inherited.get(value, NO_OBJECTS)

    def _freeable(self, nodes: ObjectSet) -> ObjectSet:
        nodes &= self._replaceable
        escaping = nodes & self.points_to.outlasting
        return nodes & ~escaping | escaping & self._avoidable if escaping else nodes

    @cached_property
    def _made_cold(self) -> ObjectSet:
        return self.points_to.made_by(s for s in self.points_to.graph.segments if s.cold)

    @cached_property
    def _handled(self) -> ObjectSet:
        """The nodes that are made often, and that die here or have their class tested here.

        A handler that tests for a class throws any other again, so those seem to be returned.
        """
        points_to, graph = self.points_to, self.points_to.graph
        meanings = graph.meanings.values()
        tested = union(self._objects(m.reference) for m in meanings if isinstance(m, Inspects))
        often = graph.segments if self._frequency >= TRIPS else graph.loop_forest.innermost
        return points_to.made_by(often) & (~points_to.outlasting | tested & ~points_to.exposed)

    @cached_property
    def _avoidable(self) -> ObjectSet:
        return self._rare_escapes.avoidable(self.points_to)

    @cached_property
    def _sites(self) -> ObjectSet:
        return self.points_to.set_of(*(n for n in self.points_to.nodes if n.kind is Kind.SITE))

    @cached_property
    def _replaceable(self) -> ObjectSet:
        return self.points_to.set_of(*filter(self._is_replaceable, self.points_to.nodes))

    def _is_replaceable(self, node: Node) -> bool:
        if node.op is None:
            return False
        # The size of what a callee makes may be a constant once that is inlined.
        meaning = self.points_to.graph.meanings[node.op]
        may_settle = node.kind is not Kind.SITE or isinstance(meaning, Clones)
        return any(
            may_settle if shape is None else not shape.indexed or shape.size <= _LARGEST_ARRAY
            for shape in self.points_to.shapes.get(node, [None])
        )


def _is_published(result: SSAValue, call: Operation) -> bool:
    users = (use.operation for use in result.uses)
    return any(op.parent is call.parent and isinstance(describe(op), WritesGlobal) for op in users)
