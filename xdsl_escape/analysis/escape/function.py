"""The escape questions, about sets of objects in one function. The passes ask them here, and
`EscapeAnalysis` puts them to users in terms of values and ops.

| question | here |
| --- | --- |
| Who can reach it? | `state`, and in order of ops `escaping_at` and `escaped_by` |
| Can it outlive a trip of its loop? | `repeated`, `carried` and `outliving` |
| Where can it die without having escaped? | `dying_in` |
| What may an op do to it? | `effects` |

Order is added by forward dataflows over bit masks that only grow.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property, reduce

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.cfg.flow_graph import Segment
from xdsl_escape.analysis.cfg.liveness import Liveness
from xdsl_escape.analysis.escape._answers import Escape
from xdsl_escape.analysis.escape._live_objects import LiveObjects
from xdsl_escape.analysis.escape.survival import survival
from xdsl_escape.analysis.points_to.alias_classes import ANY_CELL
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.nodes import GLOBALS, UNDEFINED, ZONES, Effect, Kind, Node
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, AliasClassSet, ObjectSet
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.control import Defines, RunsRegions
from xdsl_escape.semantics.vocabulary import Placement
from xdsl_escape.support.graphs import union

_OF_WHOLE_OBJECTS = (Effect.LOCK, Effect.FREE, Effect.COMPARE, Effect.HASH)


class FunctionEscapes:
    def __init__(self, points_to: PointsTo):
        self.points_to = points_to
        self.graph = points_to.graph

    def state(self, objects: ObjectSet) -> Escape:
        """Returns the widest escape state of any of the objects."""
        if objects & self.points_to.leaked:
            return Escape.GLOBAL
        if objects & self.points_to.outlasting:
            return Escape.CALLER
        return Escape.CALLEE if objects & self.points_to.passed else Escape.LOCAL

    def escaped_by(self, op: Operation) -> ObjectSet:
        """Returns what others may reach during or after the op, outer nodes included."""
        return self._escapes[0].get(op, self.points_to.outlasting)

    def escaping_at(self, op: Operation) -> ObjectSet:
        """Returns the fresh nodes that the op may hand to others."""
        return self._escapes[1].get(op, NO_OBJECTS)

    @cached_property
    def liveness(self) -> Liveness:
        return Liveness(self.graph)

    @cached_property
    def live(self) -> LiveObjects:
        return LiveObjects(self.points_to, self.liveness)

    @cached_property
    def unescaped_live(self) -> LiveObjects:
        """Leaves out what only an outer node leads to, since all that has escaped already."""
        return LiveObjects(self.points_to, self.liveness, self.points_to.outer)

    @cached_property
    def repeated(self) -> ObjectSet:
        """The fresh nodes whose op may run more than once in a call."""
        owner = self.graph.root.parent
        # The region of an op with no model may run any number of times.
        runs_once = not owner or isinstance(owner, ModuleOp) or isinstance(describe(owner), Defines)
        looping = self.graph.loop_forest.innermost if runs_once else self.graph.segments
        return self.points_to.made_by(looping)

    @cached_property
    def carried(self) -> ObjectSet:
        """The fresh nodes with an object that may still be needed here when its op runs again."""
        made = self.points_to.made_in.items() if self.repeated else ()
        return union(self.live.alive_at(segment) & nodes for segment, nodes in made)

    @cached_property
    def outliving(self) -> ObjectSet:
        """The fresh nodes with an object that anyone may still reach when its op runs again."""
        return self.carried | self.repeated & self.points_to.exposed

    def may_be_stale(self, nodes: ObjectSet) -> bool:
        """Returns whether a reference to these may be undefined, or to a dead object.

        It is legal to hold such a reference, but a pass must not add an op that looks at it.
        """

        def is_stale(node: Node) -> bool:
            placement = self.points_to.off_heap.get(node)
            if placement is Placement.STACK:
                return bool(self.points_to.set_of(node) & self.carried) or is_scoped(node.op)
            return node == UNDEFINED or placement is Placement.ZONE

        def is_scoped(op: Operation | None) -> bool:
            while op is not None and (op := op.parent_op()) is not None:
                meaning = self.graph.meanings.get(op)
                if isinstance(meaning, RunsRegions) and meaning.ends_stack_lives:
                    return True
            return False

        return any(map(is_stale, self.points_to.members(nodes)))

    @cached_property
    def dying(self) -> ObjectSet:
        """The fresh nodes whose object may be dropped on some path, not escaped.

        What a callee throws is left out: it seems to be dropped wherever nothing was thrown.
        """
        return union(map(self.dying_in, self.graph.segments)) & ~self.points_to.from_throws

    @cached_property
    def dying_warm(self) -> ObjectSet:
        """The same, where the place in which it is dropped is not cold."""
        warm = (segment for segment in self.graph.segments if not segment.cold)
        return union(map(self.dying_in, warm)) & ~self.points_to.from_throws

    def dying_in(self, segment: Segment) -> ObjectSet:
        """Returns the fresh nodes whose object may die on the way in or within, unescaped."""
        live = self.live

        def needed_after(one: Segment) -> ObjectSet:
            return union(live.needed[successor] for successor in one.successors())

        passed_by = union(live.alive_in(s) & needed_after(s) for s in segment.predecessors())
        dropped = (
            live.alive_in(segment) & ~needed_after(segment) | passed_by & ~live.needed[segment]
        )
        return dropped & self._unescaped[segment]

    def is_defined_before(self, value: SSAValue, op: Operation) -> bool:
        """Returns whether the value is defined on every path to the op."""
        if value not in self._positions:
            return False
        (above, earlier), (below, later) = self._positions[value], self._positions[op]
        if above is below:
            return earlier < later
        return self.graph.dominators.dominates(above, below)

    @cached_property
    def _positions(self) -> dict[SSAValue | Operation, tuple[Segment, int]]:
        entry = self.graph.segments[0]
        positions: dict[SSAValue | Operation, tuple[Segment, int]] = {}
        positions.update(dict.fromkeys(entry.block.args, (entry, -1)))
        for segment in self.graph.segments:
            # The results of a region op are defined again here, as its parameters.
            positions.update(dict.fromkeys(segment.parameters, (segment, -1)))
            for index, op in enumerate(segment.ops):
                positions.update(dict.fromkeys((op, *op.results), (segment, index)))
        return positions

    def effects(
        self,
        op: Operation,
        objects: ObjectSet,
        alias_classes: AliasClassSet = ANY_CELL,
        *,
        escaped: ObjectSet = NO_OBJECTS,
    ) -> Effect:
        """Returns what the op itself may do to these objects, in cells of these alias classes.

        They are those of a reference that is live at the op. For any other, the order of ops
        says less: pass the nodes that should count as `escaped` whatever it says.
        """
        found = self._effects(op, objects, alias_classes, escaped)
        return reduce(Effect.__or__, found, Effect.NONE)

    def may(
        self, effect: Effect, op: Operation, objects: ObjectSet, alias_classes: AliasClassSet
    ) -> bool:
        """Returns whether this one effect is among `effects`."""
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
    def _unescaped(self) -> Mapping[Segment, ObjectSet]:
        return survival(self.points_to, self.escaping_at).at_end

    @cached_property
    def _escapes(self) -> tuple[dict[Operation, ObjectSet], dict[Operation, ObjectSet]]:
        """What may have escaped by the end of each op, and what each op lets escape."""
        points_to, after, at = (
            self.points_to,
            dict[Operation, ObjectSet](),
            dict[Operation, ObjectSet](),
        )

        def over(segment: Segment, escaped: ObjectSet) -> ObjectSet:
            for op in segment.ops:
                # With no older object in sight, the node now means the new one alone.
                if renewed := points_to.made.get(op, NO_OBJECTS) & escaped:
                    escaped &= ~renewed | self.carried
                # The graph knows which stores the types of their containers rule out.
                if handed := points_to.handed_over(op, escaped) & points_to.outlasting:
                    at[op] = handed & ~points_to.outer
                    escaped |= handed
                after[op] = escaped
            return escaped

        self.graph.forward(points_to.outer, over)
        return after, at
