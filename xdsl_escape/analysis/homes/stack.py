"""Which heap objects of a function could live in its frame."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from xdsl.ir import Operation

from xdsl_escape.analysis.graphs import union
from xdsl_escape.analysis.homes.moves import Move, Moves
from xdsl_escape.analysis.homes.sites import Site, Sites, results_in, sites_in
from xdsl_escape.analysis.homes.slots import Frame, Slot
from xdsl_escape.analysis.homes.stale import Staleness
from xdsl_escape.analysis.points_to.nodes import Effect, Kind, Node
from xdsl_escape.analysis.points_to.sets import ObjectSet
from xdsl_escape.analysis.points_to.timeline import Timeline
from xdsl_escape.semantics.obj import Instance
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.semantics.vocabulary import Frees, Home

# A refusal can force others. After this many rounds, only what depends on nothing is left in.
_MOST_ROUNDS = 8


@dataclass(frozen=True)
class StackPlan:
    slots: Sequence[Slot]
    bytes: Mapping[Site, int]
    """For each site that is promoted."""
    frees: Mapping[Operation, Sequence[Site]]
    moves: Mapping[Operation, Sequence[Move]]
    refusals: Mapping[Site, str]


def results_for_the_stack(
    timeline: Timeline, largest: int, barred: ObjectSet
) -> dict[Operation, Shape]:
    """The calls whose fresh result could have a slot, if the caller allocated it."""
    flows = timeline.flows
    results = [(op, node, shape) for op, node, shape in results_in(flows) if shape.bytes <= largest]
    if not results:
        return {}
    dying = union(timeline.dying_in(s) for s in flows.graph.segments if not s.cold)
    fitting = (dying | ~flows.outlasting) & ~timeline.carried & ~barred
    return {op: shape for op, node, shape in results if node & fitting}


def results_sure_of_a_slot(
    timeline: Timeline, largest: int, frame_bytes: int, barred: ObjectSet, staleness: Staleness
) -> dict[Operation, Shape]:
    """The calls whose fresh result would stay in the frame on every path."""
    flows = timeline.flows
    sites = {
        Site(op, node, shape, shape.bytes): shape.bytes
        for op, node, shape in results_in(flows)
        if _is_small_instance(shape, largest) and not node & (flows.outlasting | barred)
    }
    if not sites:
        return {}
    granted = StackPlanner(timeline, sites, frame_bytes, staleness).plan().bytes
    return {site.op: site.shape for site in granted if site.shape is not None}


def would_suit_a_slot(timeline: Timeline, invoke: Operation, largest: int) -> bool:
    """Whether all targets give fresh results of one small class, which die in this frame."""
    flows, node = timeline.flows, Node(Kind.RETURNED, invoke)
    shape, *others = flows.shapes.get(node) or [None]
    is_lasting = flows.set_of(node) & (flows.outlasting | timeline.carried)
    return _is_small_instance(shape, largest) and not (others or is_lasting)


def _is_small_instance(shape: Shape | None, largest: int) -> bool:
    return isinstance(shape, Instance) and shape.bytes <= largest


class StackPlanner:
    def __init__(
        self, timeline: Timeline, wanted: Mapping[Site, int], frame_bytes: int, staleness: Staleness
    ):
        """`wanted` has the size of slot that each site would take."""
        self._timeline, self._flows = timeline, timeline.flows
        self._wanted = dict(wanted)
        self._frame_bytes = frame_bytes
        self._staleness = staleness
        self._refusals: dict[Site, str] = {}
        self._sites = Sites(wanted)
        self._frees = [
            (op, access.nodes & self._flows.objects)
            for op, accesses in self._flows.accesses.items()
            for access in accesses
            if Effect.FREE in access.effect
        ]

    def plan(self) -> StackPlan:
        self._refuse(dict(self._outliving()))
        rounds = 0
        while True:
            if (rounds := rounds + 1) == _MOST_ROUNDS:
                entangled = self._flows.outlasting | union(nodes for _, nodes in self._frees)
                text = "it depends on too many other objects"
                self._refuse({site: text for site in self._wanted if site.node & entangled})
            moves = Moves(self._timeline, list(self._wanted), self._staleness)
            if self._refuse(moves.refusals) or self._refuse(dict(self._wrongly_freed())):
                continue
            frame, too_many = self._lay_out()
            if not self._refuse(too_many):
                break
        frees = {op: self._wanted_among(nodes) for op, nodes in self._frees}
        frees = {op: sites for op, sites in frees.items() if sites}
        return StackPlan(frame.slots, self._wanted, frees, moves.before, self._refusals)

    def _wanted_among(self, nodes: ObjectSet) -> list[Site]:
        return [site for site in self._sites.among(nodes) if site in self._wanted]

    def _refuse(self, reasons: Mapping[Site, str]) -> bool:
        self._refusals |= reasons
        for site in reasons:
            del self._wanted[site]
        return bool(reasons)

    def _outliving(self) -> Iterator[tuple[Site, str]]:
        for site in self._wanted:
            if site.node & self._timeline.carried:
                yield site, "it may still be needed when its op runs again"

    def _wrongly_freed(self) -> Iterator[tuple[Site, str]]:
        """A free must go, or else be told which of its buffers are on the heap."""
        sure = (site for site in self._wanted if site.bytes is not None)
        staying = union(site.node for site in sure) & ~self._flows.outlasting
        for op, nodes in self._frees:
            is_own = isinstance(self._flows.graph.meanings[op], Frees)
            for site in self._wanted_among(nodes):
                if not is_own:
                    yield site, "a callee frees it"
                elif nodes != site.node and nodes & ~staying:
                    yield site, "one op frees both it and a heap buffer"

    def _lay_out(self) -> tuple[Frame, dict[Site, str]]:
        """What is on the stack already comes first, then what is in a loop, small before large."""
        settled = list(sites_in(self._flows, Home.STACK))
        frame = Frame(self._timeline, {site.op for site in (*settled, *self._wanted)})
        for site in settled:
            frame.add(site.op, site.bytes or 0, None if site.is_collected else site)

        def priority(site: Site) -> tuple[bool, int]:
            return not site.node & self._timeline.repeated, self._wanted[site]

        too_many: dict[Site, str] = {}
        for site in sorted(self._wanted, key=priority):
            kind = None if site.is_collected else site.shape if site.is_plain_buffer else site
            if not frame.add(site.op, self._wanted[site], kind, self._frame_bytes):
                too_many[site] = f"the frame would pass its budget of {self._frame_bytes} bytes"
        return frame, too_many
