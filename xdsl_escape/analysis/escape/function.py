"""What the order of ops adds to the flows: when an object escapes, and when it dies.

Both are forward dataflows over bit masks that only grow. Which object holds which is still taken
from the flows, so it is the same at every point.
"""

from collections.abc import Iterator
from functools import cached_property, reduce

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue

from xdsl_escape.analysis.cfg.flow_graph import Segment
from xdsl_escape.analysis.cfg.liveness import Liveness
from xdsl_escape.analysis.points_to.alias_classes import ANY_CELL
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.nodes import (
    GLOBALS,
    UNDEFINED,
    ZONES,
    Effect,
    Kind,
    Node,
)
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, AliasClassSet, ObjectSet
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.control import Defines, RunsRegions
from xdsl_escape.semantics.vocabulary import Placement
from xdsl_escape.support.graphs import union


class FunctionEscapes:
    def __init__(self, points_to: PointsTo):
        self.points_to = points_to
        self._segments = points_to.graph.segments

    @cached_property
    def liveness(self) -> Liveness:
        return Liveness(self.points_to.graph)

    @cached_property
    def needed(self) -> dict[Segment, ObjectSet]:
        """What the references that are live at the top of each segment reach."""
        points_to, live_at = self.points_to, self.liveness.live_at
        return {
            s: points_to.reach(union(map(points_to.nodes_of, live_at(s)))) for s in self._segments
        }

    @cached_property
    def made(self) -> dict[Segment, ObjectSet]:
        return {
            s: union(self.points_to.made.get(op, NO_OBJECTS) for op in s.ops)
            for s in self._segments
        }

    @cached_property
    def arriving(self) -> dict[Segment, ObjectSet]:
        """The fresh nodes that may have an object as control comes to each segment."""
        return self.points_to.graph.forward(
            NO_OBJECTS, lambda s, alive: alive & self.needed[s] | self.made[s]
        )

    @cached_property
    def repeated(self) -> ObjectSet:
        """The fresh nodes whose op is in a cycle."""
        owner = self.points_to.graph.root.parent
        if owner is not None and not (
            isinstance(owner, ModuleOp) or isinstance(describe(owner), Defines)
        ):
            # The region of an op with no model may run any number of times.
            return union(self.made.values())
        return union(self.made[segment] for segment in self.points_to.graph.loop_forest.innermost)

    @cached_property
    def carried(self) -> ObjectSet:
        """The fresh nodes with an object that may still be needed here when its op runs again."""
        if not self.repeated:
            return NO_OBJECTS
        return union(self.arriving[s] & self.needed[s] & self.made[s] for s in self._segments)

    @cached_property
    def outliving(self) -> ObjectSet:
        """The fresh nodes with an object that anyone may still reach when its op runs again."""
        return self.carried | self.repeated & self.points_to.exposed

    def may_be_stale(self, nodes: ObjectSet) -> bool:
        """Whether a reference to these may be undefined, or to a dead stack or zone object.

        It is legal to hold such a reference, but a pass must not add an op that looks at it.
        """

        def is_stale(node: Node) -> bool:
            placement = self.points_to.off_heap.get(node)
            if placement is Placement.STACK:
                return bool(self.points_to.set_of(node) & self.carried) or is_scoped(node.op)
            return node == UNDEFINED or placement is Placement.ZONE

        def is_scoped(op: Operation | None) -> bool:
            while op is not None and (op := op.parent_op()) is not None:
                meaning = self.points_to.graph.meanings.get(op)
                if isinstance(meaning, RunsRegions) and meaning.ends_stack_lives:
                    return True
            return False

        return any(map(is_stale, self.points_to.members(nodes)))

    @cached_property
    def dying(self) -> ObjectSet:
        """The fresh nodes whose object may be dropped on some path, not escaped."""
        return union(map(self.dying_in, self._segments))

    def dying_in(self, segment: Segment) -> ObjectSet:
        """The fresh nodes whose object may be dropped on the way in or within, not escaped."""
        leaving = self.arriving[segment] & self.needed[segment] | self.made[segment]
        needed_later = union(self.needed[successor] for successor in segment.successors())
        passed_by = union(self._leaving_for_others(before) for before in segment.predecessors())
        dropped = leaving & ~needed_later | passed_by & ~self.needed[segment]
        return dropped & ~self._surely_escaped[segment]

    def _leaving_for_others(self, segment: Segment) -> ObjectSet:
        alive = self.arriving[segment] & self.needed[segment] | self.made[segment]
        return alive & union(self.needed[successor] for successor in segment.successors())

    def is_defined_before(self, value: SSAValue, op: Operation) -> bool:
        """On every path to the op."""
        if value not in self._positions:
            return False
        (above, earlier), (below, later) = self._positions[value], self._positions[op]
        if above is below:
            return earlier < later
        return self.points_to.graph.dominators.dominates(above, below)

    @cached_property
    def _positions(self) -> dict[SSAValue | Operation, tuple[Segment, int]]:
        entry = self._segments[0]
        positions: dict[SSAValue | Operation, tuple[Segment, int]] = {}
        positions.update(dict.fromkeys(entry.block.args, (entry, -1)))
        for segment in self._segments:
            # The results of a region op are defined again here, as its parameters.
            positions.update(dict.fromkeys(segment.parameters, (segment, -1)))
            for index, op in enumerate(segment.ops):
                positions.update(dict.fromkeys((op, *op.results), (segment, index)))
        return positions

    def escaped_by(self, op: Operation) -> ObjectSet:
        """What others may reach during or after the op, outer nodes included."""
        return self._escaped.after.get(op, self.points_to.outlasting)

    def escaping_at(self, op: Operation) -> ObjectSet:
        """The fresh nodes that the op may hand to others."""
        return self._escaped.at.get(op, NO_OBJECTS)

    def blocks_escaped_in(self, nodes: ObjectSet) -> list[Block]:
        return list(dict.fromkeys(b for b, mask in self._escaping_by_block if mask & nodes))

    def blocks_died_in(self, nodes: ObjectSet) -> list[Block]:
        return list(dict.fromkeys(b for b, mask in self._dying_by_block if mask & nodes))

    @cached_property
    def _escaping_by_block(self) -> list[tuple[Block, ObjectSet]]:
        masks = ((s.block, union(map(self.escaping_at, s.ops))) for s in self._segments)
        return [(block, mask) for block, mask in masks if mask]

    @cached_property
    def _dying_by_block(self) -> list[tuple[Block, ObjectSet]]:
        return [(s.block, mask) for s in self._segments if (mask := self.dying_in(s))]

    def effects(
        self,
        op: Operation,
        objects: ObjectSet,
        alias_classes: AliasClassSet = ANY_CELL,
        *,
        escaped: ObjectSet = NO_OBJECTS,
    ) -> Effect:
        """What the op itself may do to these objects, as far as it concerns these families.

        They are those of a reference that is live at the op. For any other, the order of ops
        says less: pass the nodes that should count as `escaped` whatever it says.
        """
        found = self._effects(op, objects, alias_classes, escaped)
        return reduce(Effect.__or__, found, Effect.NONE)

    def may(
        self, effect: Effect, op: Operation, objects: ObjectSet, alias_classes: AliasClassSet
    ) -> bool:
        """Whether this one effect is among `effects`."""
        return effect in self._effects(op, objects, alias_classes, NO_OBJECTS)

    def _effects(
        self, op: Operation, objects: ObjectSet, alias_classes: AliasClassSet, escaped: ObjectSet
    ) -> Iterator[Effect]:
        points_to = self.points_to
        for access in points_to.accesses.get(op, ()):
            effect, nodes = access.effect, access.nodes
            if not (access.alias_classes & alias_classes or effect in _OF_WHOLE_OBJECTS):
                continue
            escaped |= self.escaped_by(op)
            if effect is Effect.FREE and nodes == points_to.set_of(ZONES):
                yield from [effect] if self._may_be_in_a_zone(objects) else ()
            elif points_to.may_share(nodes, objects, escaped):
                yield effect
            # Another thread may have its turn at a lock that it can reach.
            if effect is Effect.LOCK and nodes & escaped:
                is_shared = objects & (escaped | points_to.set_of(GLOBALS))
                yield from (Effect.READ, Effect.WRITE) if is_shared else ()

    def _may_be_in_a_zone(self, objects: ObjectSet) -> bool:
        return any(
            self.points_to.off_heap.get(node) is Placement.ZONE
            if node.kind is Kind.SITE
            else node != GLOBALS
            for node in self.points_to.members(objects)
        )

    @cached_property
    def _escaped(self) -> "_Escaped":
        escaped_so_far = _Escaped(self)
        self.points_to.graph.forward(self.points_to.outer, escaped_so_far.over)
        return escaped_so_far

    @cached_property
    def _surely_escaped(self) -> dict[Segment, ObjectSet]:
        """At the end of each segment: the nodes that met an escape on every path from their op."""

        def unescaped(segment: Segment, mask: ObjectSet) -> ObjectSet:
            for op in segment.ops:
                mask = (mask | self.points_to.made.get(op, NO_OBJECTS)) & ~self.escaping_at(op)
            return mask

        return {
            s: ~unescaped(s, mask)
            for s, mask in self.points_to.graph.forward(NO_OBJECTS, unescaped).items()
        }


_OF_WHOLE_OBJECTS = (Effect.LOCK, Effect.FREE, Effect.COMPARE)


class _Escaped:
    """The transfer function for "may have escaped so far", which records what it meets."""

    def __init__(self, escapes: FunctionEscapes):
        self._escapes = escapes
        self.after: dict[Operation, ObjectSet] = {}
        self.at: dict[Operation, ObjectSet] = {}

    def over(self, segment: Segment, escaped: ObjectSet) -> ObjectSet:
        points_to = self._escapes.points_to
        for op in segment.ops:
            # With no older object in sight, the node now means the new one alone.
            if renewed := points_to.made.get(op, NO_OBJECTS) & escaped:
                escaped &= ~renewed | self._escapes.carried
            if handed := points_to.handed_over(op, escaped):
                self.at[op] = handed & ~points_to.outer
                escaped |= handed
            self.after[op] = escaped
        return escaped
