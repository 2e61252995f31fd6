"""What the order of ops adds to the flows: when an object escapes, and when it dies.

Both are forward dataflows over bit masks that only grow. Which object holds which is still taken
from the flows, so it is the same at every point.
"""

from collections.abc import Hashable
from functools import cached_property

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue

from xdsl_escape.analysis.flow_graph import Segment
from xdsl_escape.analysis.flows.function import FunctionFlows
from xdsl_escape.analysis.flows.nodes import (
    GLOBALS,
    UNDEFINED,
    ZONES,
    Effect,
    Kind,
    Node,
    Wildcard,
    may_overlap,
)
from xdsl_escape.analysis.graphs import in_cycles, union
from xdsl_escape.analysis.liveness import Liveness
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.control import Defines, RunsRegions
from xdsl_escape.semantics.vocabulary import Home


class Timeline:
    def __init__(self, flows: FunctionFlows):
        self.flows = flows
        self._segments = flows.graph.segments

    @cached_property
    def liveness(self) -> Liveness:
        return Liveness(self.flows.graph)

    @cached_property
    def needed(self) -> dict[Segment, int]:
        """What the references that are live at the top of each segment reach."""
        flows, live_at = self.flows, self.liveness.live_at
        return {s: flows.reach(union(map(flows.nodes_of, live_at(s)))) for s in self._segments}

    @cached_property
    def made(self) -> dict[Segment, int]:
        return {s: union(self.flows.made.get(op, 0) for op in s.ops) for s in self._segments}

    @cached_property
    def arriving(self) -> dict[Segment, int]:
        """The fresh nodes that may have an object as control comes to each segment."""
        return self.flows.graph.forward(0, lambda s, alive: alive & self.needed[s] | self.made[s])

    @cached_property
    def repeated(self) -> int:
        """The fresh nodes whose op is in a cycle."""
        owner = self.flows.graph.root.parent
        if owner is not None and not (
            isinstance(owner, ModuleOp) or isinstance(describe(owner), Defines)
        ):
            # The region of an op with no model may run any number of times.
            return union(self.made.values())
        return union(self.made[segment] for segment in self.looping)

    @cached_property
    def looping(self) -> list[Segment]:
        return in_cycles(self._segments[:1], Segment.successors)

    @cached_property
    def carried(self) -> int:
        """The fresh nodes with an object that may still be needed here when its op runs again."""
        if not self.repeated:
            return 0
        return union(self.arriving[s] & self.needed[s] & self.made[s] for s in self._segments)

    def may_be_stale(self, nodes: int) -> bool:
        """Whether a reference to these may be undefined, or to a dead stack or zone object.

        It is legal to hold such a reference, but a pass must not add an op that looks at it.
        """

        def is_stale(node: Node) -> bool:
            home = self.flows.off_heap.get(node)
            if home is Home.STACK:
                return bool(self.flows.points_to.bit(node) & self.carried) or is_scoped(node.op)
            return node == UNDEFINED or home is Home.ZONE

        def is_scoped(op: Operation | None) -> bool:
            while op is not None and (op := op.parent_op()) is not None:
                meaning = self.flows.graph.meanings.get(op)
                if isinstance(meaning, RunsRegions) and meaning.ends_stack_lives:
                    return True
            return False

        return any(map(is_stale, self.flows.members(nodes)))

    @cached_property
    def dying(self) -> int:
        """The fresh nodes whose object may be dropped on some path, not escaped."""
        return union(map(self.dying_in, self._segments))

    def dying_in(self, segment: Segment) -> int:
        """The fresh nodes whose object may be dropped on the way in or within, not escaped."""
        leaving = self.arriving[segment] & self.needed[segment] | self.made[segment]
        needed_later = union(self.needed[successor] for successor in segment.successors())
        passed_by = union(self._leaving_for_others(before) for before in segment.predecessors())
        dropped = leaving & ~needed_later | passed_by & ~self.needed[segment]
        return dropped & ~self._surely_escaped[segment]

    def _leaving_for_others(self, segment: Segment) -> int:
        alive = self.arriving[segment] & self.needed[segment] | self.made[segment]
        return alive & union(self.needed[successor] for successor in segment.successors())

    def is_defined_before(self, value: SSAValue, op: Operation) -> bool:
        """On every path to the op."""
        if value not in self._positions:
            return False
        (above, earlier), (below, later) = self._positions[value], self._positions[op]
        if above is below:
            return earlier < later
        return self.flows.graph.dominators.dominates(above, below)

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

    def escaped_by(self, op: Operation) -> int:
        """What others may reach during or after the op, outer nodes included."""
        return self._escapes.after.get(op, self.flows.outlasting)

    def escaping_at(self, op: Operation) -> int:
        """The fresh nodes that the op may hand to others."""
        return self._escapes.at.get(op, 0)

    def blocks_escaped_in(self, nodes: int) -> list[Block]:
        return list(dict.fromkeys(b for b, mask in self._escaping_by_block if mask & nodes))

    def blocks_died_in(self, nodes: int) -> list[Block]:
        return list(dict.fromkeys(b for b, mask in self._dying_by_block if mask & nodes))

    @cached_property
    def _escaping_by_block(self) -> list[tuple[Block, int]]:
        masks = ((s.block, union(map(self.escaping_at, s.ops))) for s in self._segments)
        return [(block, mask) for block, mask in masks if mask]

    @cached_property
    def _dying_by_block(self) -> list[tuple[Block, int]]:
        return [(s.block, mask) for s in self._segments if (mask := self.dying_in(s))]

    def effects(
        self, op: Operation, objects: int, family: Hashable = Wildcard.ANY, *, escaped: int = 0
    ) -> Effect:
        """What the op itself may do to these objects, as far as it concerns this family.

        They are those of a reference that is live at the op. For any other, the order of ops
        says less: pass the nodes that should count as `escaped` whatever it says.
        """
        flows, total = self.flows, Effect.NONE
        if op not in flows.accesses:
            return total
        escaped |= self.escaped_by(op)
        is_shared = objects & (escaped | flows.points_to.bit(GLOBALS))
        for effect, holder, accessed, _ in flows.accesses[op]:
            if holder.nodes == flows.points_to.bit(ZONES):
                total |= effect if self._may_be_in_a_zone(objects) else Effect.NONE
            elif flows.may_share(holder.nodes, objects, escaped):
                total |= effect if may_overlap(accessed, family) else effect & _OF_WHOLE_OBJECTS
            # Another thread may have its turn at a lock that it can reach.
            if Effect.LOCK in effect and holder.nodes & escaped and is_shared:
                total |= Effect.READ | Effect.WRITE
        return total

    def _may_be_in_a_zone(self, objects: int) -> bool:
        return any(
            self.flows.off_heap.get(node) is Home.ZONE
            if node.kind is Kind.SITE
            else node != GLOBALS
            for node in self.flows.members(objects)
        )

    @cached_property
    def _escapes(self) -> "_Escapes":
        escapes = _Escapes(self)
        self.flows.graph.forward(self.flows.points_to.outer, escapes.over)
        return escapes

    @cached_property
    def _surely_escaped(self) -> dict[Segment, int]:
        """At the end of each segment: the nodes that met an escape on every path from their op."""

        def unescaped(segment: Segment, mask: int) -> int:
            for op in segment.ops:
                mask = (mask | self.flows.made.get(op, 0)) & ~self.escaping_at(op)
            return mask

        return {
            s: ~unescaped(s, mask) for s, mask in self.flows.graph.forward(0, unescaped).items()
        }


_OF_WHOLE_OBJECTS = Effect.LOCK | Effect.FREE | Effect.COMPARE


class _Escapes:
    """The transfer function for "may have escaped so far", which records what it meets."""

    def __init__(self, timeline: Timeline):
        self._timeline = timeline
        self.after: dict[Operation, int] = {}
        self.at: dict[Operation, int] = {}

    def over(self, segment: Segment, escaped: int) -> int:
        flows = self._timeline.flows
        for op in segment.ops:
            # With no older object in sight, the node now means the new one alone.
            if renewed := flows.made.get(op, 0) & escaped:
                escaped &= ~renewed | self._timeline.carried
            if handed := flows.handed_over(op, escaped):
                self.at[op] = handed & ~flows.points_to.outer
                escaped |= handed
            self.after[op] = escaped
        return escaped
