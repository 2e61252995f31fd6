"""Settles which of the wanted objects fit in one frame together.

A refusal can force others: an object that a refused one holds must move to the heap when it is
stored. So this goes round, and the set of wanted objects only shrinks.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation

from xdsl_escape.analysis.cfg.flow_graph import Edge
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.escape.staleness import Staleness
from xdsl_escape.analysis.points_to.sets import ObjectSet
from xdsl_escape.passes._placement.sites import Site, Sites, frees_in, sites_in
from xdsl_escape.passes._placement.slots import Frame, Slot
from xdsl_escape.passes.obj_stack_promote._plan.moves import Move, Moves
from xdsl_escape.semantics.memref import Buffer, holds_numbers
from xdsl_escape.semantics.vocabulary import Frees, Placement
from xdsl_escape.support.graphs import union

# After this many rounds, only what depends on nothing is left in.
_MOST_ROUNDS = 8


class Free(NamedTuple):
    sites: Sequence[Site]
    """The promoted sites whose object it may free."""
    is_mixed: bool
    """True if it has several sources, of which some may be on the heap."""


@dataclass(frozen=True)
class StackPlan:
    slots: Sequence[Slot]
    bytes: Mapping[Site, int]
    """The size of the slot of each site that is promoted."""
    frees: Mapping[Operation, Free]
    moves: Mapping[Operation, Sequence[Move]]
    refusals: Mapping[Site, str]
    ends: Sequence[tuple[Operation | Edge, Site]] = ()
    """Where each object that could keep much alive dies: before an op, or on an edge."""


class FrameFitter:
    def __init__(
        self,
        escapes: FunctionEscapes,
        wanted: Mapping[Site, int],
        frame_bytes: int,
        staleness: Staleness,
    ):
        """`wanted` has the size of slot that each site would take."""
        self._escapes, self._points_to = escapes, escapes.points_to
        self._wanted = dict(wanted)
        self._frame_bytes = frame_bytes
        self._staleness = staleness
        self._refusals: dict[Site, str] = {}
        self._sites = Sites(wanted)
        self._frees = frees_in(self._points_to)

    def fit(self) -> StackPlan:
        rounds = 0
        while True:
            if (rounds := rounds + 1) == _MOST_ROUNDS:
                entangled = self._points_to.outlasting | union(self._frees.values())
                text = "it depends on too many other objects"
                self._refuse({site: text for site in self._wanted if site.node & entangled})
            moves = Moves(self._escapes, list(self._wanted), self._staleness)
            if self._refuse(moves.refusals) or self._refuse(dict(self._wrongly_freed())):
                continue
            frame, too_many = self._lay_out()
            if not self._refuse(too_many):
                break
        frees = {
            op: Free(sites, self._is_mixed(nodes, sites))
            for op, nodes in self._frees.items()
            if (sites := self._wanted_among(nodes))
        }
        return StackPlan(frame.slots, self._wanted, frees, moves.before, self._refusals)

    def _wanted_among(self, nodes: ObjectSet) -> list[Site]:
        return [site for site in self._sites.among(nodes) if site in self._wanted]

    def _refuse(self, reasons: Mapping[Site, str]) -> bool:
        self._refusals |= reasons
        for site in reasons:
            del self._wanted[site]
        return bool(reasons)

    def _wrongly_freed(self) -> Iterator[tuple[Site, str]]:
        """A free must go, or else be told which of its buffers are on the heap."""
        for op, nodes in self._frees.items():
            sites = self._wanted_among(nodes)
            if not isinstance(self._points_to.graph.meanings[op], Frees):
                yield from ((site, "a callee frees it") for site in sites)
            elif sites and self._is_mixed(nodes, sites) and not all(map(_has_an_address, sites)):
                yield from ((site, "one op frees both it and a heap object") for site in sites)

    def _is_mixed(self, nodes: ObjectSet, sites: Sequence[Site]) -> bool:
        sure = union(site.node for site in sites if site.bytes is not None)
        return nodes.bit_count() > 1 and bool(nodes & ~(sure & ~self._points_to.outlasting))

    def _lay_out(self) -> tuple[Frame, dict[Site, str]]:
        """What is on the stack already comes first, then what is in a loop, small before large."""
        settled = list(sites_in(self._points_to, Placement.STACK))
        frame = Frame(self._escapes, {site.op for site in (*settled, *self._wanted)})
        for site in settled:
            frame.add(site.op, site.bytes or 0, None if site.is_collected else site)

        def priority(site: Site) -> tuple[bool, int]:
            return not site.node & self._escapes.repeated, self._wanted[site]

        too_many: dict[Site, str] = {}
        for site in sorted(self._wanted, key=priority):
            kind = None if site.is_collected else site.shape if _may_share(site) else site
            if not frame.add(site.op, self._wanted[site], kind, self._frame_bytes):
                too_many[site] = f"the frame would pass its budget of {self._frame_bytes} bytes"
        return frame, too_many


def _has_an_address(site: Site) -> bool:
    return holds_numbers(site.result.type)


def _may_share(site: Site) -> bool:
    """A table of addresses does not, or it would seem that another buffer's users read them."""
    return isinstance(site.shape, Buffer) and not isinstance(site.shape.element_type, IndexType)
