"""Keeps a slot or a spare from holding memory that the heap would have given back.

    %head = obj.alloc stack @Link
    scf.while (%front = %head) {           From the second trip on, %head is dead. As a slot it
      ... append one, drop the front ...   is still a root, and would keep every later link.
    }

The peak grows only by what is allocated while such an object *lingers*: while no live reference
is sure to lead to it. So this finds the ops that may allocate without bound, and what lingers at
each. A zone needs none of it, since the collector treats its objects as any others.
"""

from collections.abc import Callable, Collection, Iterator
from enum import IntEnum
from functools import cache
from math import inf

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from xdsl_escape.analysis.calls.functions import is_defined
from xdsl_escape.analysis.calls.graph import Callee
from xdsl_escape.analysis.calls.pinned import may_change
from xdsl_escape.analysis.calls.targets import Targets
from xdsl_escape.analysis.cfg.flow_graph import Junction
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.escape.program import ProgramEscapes
from xdsl_escape.analysis.escape.recursion import Recursion
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.nodes import Kind, Node
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.dialects import obj
from xdsl_escape.passes._placement.sites import most_bytes
from xdsl_escape.semantics import is_reference
from xdsl_escape.semantics.memref import Buffer
from xdsl_escape.semantics.obj import Array
from xdsl_escape.semantics.vocabulary import Allocates, Clones, Placement
from xdsl_escape.support.graphs import post_order, strong_components, union
from xdsl_escape.support.layout import WORD_BYTES

# A dead object may keep so many bytes alive, and an op may take so many and count as little.
SMALL_BYTES = 4096
# A larger spare is never left idle, and nothing takes a spare with more unused room than this.
SPARE_BYTES = 65536
_DEEPEST_SMALL_STRUCTURE = 3


class _Amount(IntEnum):
    """How much one run of an op or a function may allocate."""

    NONE = 0
    LITTLE = 1
    UNBOUNDED = 2


def holding_much(points_to: PointsTo, nodes: ObjectSet, recursion: Recursion) -> ObjectSet:
    """Returns those of the nodes whose object may keep more than `SMALL_BYTES` alive.

    In a recursion anything is much, since each level would keep its own.
    """
    little = 0 if points_to.graph.root.parent in recursion.cycles else SMALL_BYTES

    @cache
    def with_contents(node: Node, depth: int) -> float:
        bytes = most_bytes(points_to, points_to.set_of(node))
        return inf if bytes is None or not depth else bytes + contents(node, bytes, depth)

    def contents(node: Node, bytes: float, depth: int) -> float:
        stored = NO_OBJECTS if holds_only_numbers(points_to, node) else points_to.stored_in(node)
        held = [with_contents(one, depth - 1) for one in points_to.members(stored)]
        return max(held) * bytes / WORD_BYTES if held else 0

    def holds_much(one: ObjectSet) -> bool:
        (node,) = points_to.members(one)
        bytes = most_bytes(points_to, one) or inf
        return contents(node, bytes, _DEEPEST_SMALL_STRUCTURE) > little

    return union(filter(holds_much, points_to.each(nodes)))


def holds_only_numbers(points_to: PointsTo, node: Node) -> bool:
    """The points-to graph does not tell one type of element from another."""
    if node.kind is Kind.SITE and isinstance(node.op, obj.AllocArrayOp):
        return not is_reference(node.op.element_type)
    if node.kind is Kind.SITE and node.op and isa(type := node.op.results[0].type, MemRefType):
        return not is_reference(type.element_type)
    shapes = points_to.settled_shapes(node) or [None]
    return all(isinstance(s, Array | Buffer) and not is_reference(s.element_type) for s in shapes)


class Retention:
    """The module must not be edited while this is in use."""

    def __init__(self, program: ProgramEscapes):
        self._program = program
        self._amounts: dict[Callee, _Amount] = {}

    def lingering(
        self, escapes: FunctionEscapes, nodes: ObjectSet, *, is_spare: bool = False
    ) -> dict[Operation, ObjectSet]:
        """Returns each op that may allocate much, with the nodes that may be dead during it.

        A slot is cleared once nothing needs its node. A spare stays, even for a trip that skips it.
        """
        points_to, loops = escapes.points_to, escapes.graph.loop_forest.innermost
        suspects: dict[Operation, ObjectSet] = {}
        for op, amount in self._allocating(points_to) if nodes else ():
            if amount is _Amount.UNBOUNDED:
                suspects[op] = nodes & ~points_to.made.get(op, NO_OBJECTS)
            elif (loop := loops.get(escapes.graph.segment_of[op])) is not None:
                # A little adds up, unless each trip also replaces the dead object.
                suspects[op] = nodes & ~points_to.made_by(loop.nodes)
        if not any(suspects.values()):
            return {}
        surely_reached = _surely_reached(escapes, is_spare)
        for op, live in escapes.liveness.live_before(suspects):
            # A callee may drop its arguments, and go on for long.
            dying = escapes.liveness.dying.get(op, ()) if op in points_to.bindings else ()
            held = union(map(surely_reached, (value for value in live if value not in dying)))
            suspects[op] &= ~held | escapes.carried
        return {op: dead for op, dead in suspects.items() if dead}

    def growing(self, points_to: PointsTo) -> set[Operation]:
        """Returns the ops that may allocate much, at once or over the trips of a loop."""
        graph = points_to.graph
        return {
            op
            for op, amount in self._allocating(points_to)
            if amount is _Amount.UNBOUNDED or graph.loop_forest.depth(graph.segment_of[op])
        }

    def allocating_much(
        self, points_to: PointsTo, takers: Collection[Operation]
    ) -> list[Operation]:
        """Returns the growing ops, but no small one in a loop where a taker needs a spare again."""
        graph = points_to.graph
        loop_of = graph.loop_forest.innermost.get
        renewing = {None, *(loop_of(graph.segment_of[op]) for op in takers)}
        return [
            op
            for op, amount in self._allocating(points_to)
            if amount is _Amount.UNBOUNDED or loop_of(graph.segment_of[op]) not in renewing
        ]

    def _allocating(self, points_to: PointsTo) -> Iterator[tuple[Operation, _Amount]]:
        for op, meaning in points_to.graph.meanings.items():
            if isinstance(meaning, Allocates | Clones) and meaning.placement is not Placement.STACK:
                bytes = most_bytes(points_to, points_to.made[op]) or inf
                yield op, _Amount.LITTLE if bytes <= SMALL_BYTES else _Amount.UNBOUNDED
            elif op in points_to.bindings:
                amounts = (self._amount_of(binding.callee) for binding in points_to.bindings[op])
                if amount := max(amounts, default=_Amount.NONE):
                    yield op, amount

    def _amount_of(self, callee: Callee) -> _Amount:
        if callee not in self._amounts:
            for component in strong_components([callee], self._unsolved_callees):
                is_cycle = len(component) > 1 or component[0] in self._unsolved_callees(
                    component[0]
                )
                self._amounts.update(dict.fromkeys(component, _Amount.NONE))
                amount = max(map(self._own_amount, component))
                amount = _Amount.UNBOUNDED if amount and is_cycle else amount
                self._amounts.update(dict.fromkeys(component, amount))
        return self._amounts[callee]

    def _unsolved_callees(self, caller: Callee) -> list[Callee]:
        return [to for to in self._program.successors(caller) if to not in self._amounts]

    def _own_amount(self, callee: Callee) -> _Amount:
        """Its callees have theirs by now. Code in C takes nothing from our heap."""
        if isinstance(callee, Targets):
            return max((self._amounts[to] for to in callee.functions), default=_Amount.NONE)
        if may_change(callee):
            return _Amount.UNBOUNDED
        if (escapes := self._program.of(callee.body)) is None:
            return _Amount.UNBOUNDED if is_defined(callee) else _Amount.NONE
        graph = escapes.graph
        amounts = (
            _Amount.UNBOUNDED if graph.loop_forest.depth(graph.segment_of[op]) else amount
            for op, amount in self._allocating(escapes.points_to)
        )
        return max(amounts, default=_Amount.NONE)


def _surely_reached(escapes: FunctionEscapes, is_spare: bool) -> Callable[[SSAValue], ObjectSet]:
    """Returns a query for the nodes whose object, if it is alive, a reference must lead to."""
    points_to, merged = escapes.points_to, dict[SSAValue, ObjectSet]()

    def named_by(value: SSAValue) -> ObjectSet:
        objects = points_to.nodes_of(value) if is_spare else points_to.objects_of(value)
        return objects if objects.bit_count() == 1 else merged.get(value, NO_OBJECTS)

    # A merge names an object if each edge sends that object, or comes from where it is not alive.
    for segment in () if is_spare else escapes.graph.segments:
        junction = segment.origin
        if isinstance(junction, Junction) and not junction.opaque:
            for position, parameter in enumerate(segment.parameters):
                merged[parameter] = points_to.objects_of(parameter) & ~union(
                    escapes.live.alive_in(edge.source) & ~named_by(edge.sender.values[position])
                    for edge in junction.edges
                )

    @cache
    def reached_by(value: SSAValue) -> ObjectSet:
        named = points_to.members(named_by(value) & ~points_to.outer)
        held = post_order(named, lambda node: points_to.members(points_to.sole_contents(node)))
        return points_to.set_of(*held)

    return reached_by
