"""Proves that an unlock cannot fail, where locks do not pair up within one function.

    func.call @acquire(%p)       %p has one lock in hand
    func.call @release(%p)       and now none, so the unlock in there cannot fail

Each value keeps a tally of the locks taken through it, less those released. If no tally is ever
negative then neither is any object's depth, whatever aliases what. That of an argument may be,
since it is then added to the tally of what the caller passed.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple, TypeVar

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region, SSAValue

from xdsl_escape.analysis.cfg.flow_graph import Edge, Segment
from xdsl_escape.analysis.cfg.liveness import Liveness
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.worklist import until_stable
from xdsl_escape.dialects.obj.failures import keeps_errors
from xdsl_escape.passes.obj_elide_locks._plan import solve_over_callers
from xdsl_escape.semantics.vocabulary import Locks, Returns

# Tallies are lower bounds. They only fall, and one that gets this low has no bound at all.
_LIMIT = 8

_KeyT = TypeVar("_KeyT")
_Tallies = dict[SSAValue, int]
"""The tally of each value, which is zero for one that is left out."""


class _Balance(NamedTuple):
    lowest: Mapping[int, int]
    """The lowest tally of each argument, at any time."""
    left: Mapping[int, int] | None
    """The tallies on return, with result `i` under `~i`, or None if it never returns."""


def unproved_unlocks(points_to: Mapping[Region, PointsTo]) -> set[Operation]:
    """Returns the unlocks that may fail, and the calls that may pass an object to one."""
    locking = {root: own for root, own in points_to.items() if any(map(keeps_errors, own.locks))}
    summaries = dict.fromkeys(locking, _Balance({}, None))
    unproved = set[Operation]()

    def update(root: Region) -> bool:
        before = summaries[root]
        summaries[root] = _TallyWalk(locking[root], summaries, unproved).summarise(before)
        return summaries[root] != before

    solve_over_callers(locking, update)
    return unproved


def _meet(first: Mapping[_KeyT, int] | None, second: Mapping[_KeyT, int]) -> dict[_KeyT, int]:
    if first is None:
        return dict(second)
    lows = ((key, min(first.get(key, 0), second.get(key, 0))) for key in {**first, **second})
    return {key: low for key, low in lows if low}


def _sum(tally: int, change: int) -> int:
    return -_LIMIT if -_LIMIT in (tally, change) else max(min(tally + change, _LIMIT), -_LIMIT)


class _TallyWalk:
    def __init__(
        self, points_to: PointsTo, summaries: Mapping[Region, _Balance], unproved: set[Operation]
    ):
        self._points_to = points_to
        self._summaries = summaries
        self._unproved = unproved
        is_function = isinstance(points_to.graph.root.parent, FuncOp)
        arguments = points_to.graph.segments[0].block.args if is_function else ()
        self._positions: dict[SSAValue, int] = {value: value.index for value in arguments}
        self._lowest: dict[int, int] = {}
        self._left: Mapping[int, int] | None = None

    def summarise(self, before: _Balance) -> _Balance:
        segments = self._points_to.graph.segments
        self._lowest, self._left = dict(before.lowest), before.left
        tops: dict[Segment, _Tallies] = {segments[0]: {}}

        def visit(segment: Segment) -> Iterator[Segment]:
            if segment not in tops:
                return
            tallies = dict(tops[segment])
            if not all(self._step(op, tallies) for op in segment.ops):
                return
            arrivals = [(to, tallies) for to in segment.followers]
            for edge in segment.edges:
                arrivals += ((to, self._forward(edge, to, tallies)) for to in edge.target.segments)
            for to, arriving in arrivals:
                if (met := _meet(tops.get(to), arriving)) != tops.get(to):
                    tops[to] = met
                    yield to

        until_stable(segments, visit)
        return _Balance(self._lowest, self._left)

    def _forward(self, edge: Edge, to: Segment, tallies: _Tallies) -> _Tallies:
        """Hands a value's locks to its parameter, unless it is still used under its own name."""
        left = dict(tallies)
        handed = [
            left.pop(value) if left.get(value, 0) > 0 and self._ends_at(value, to) else 0
            for value in edge.sender.values
        ]
        left = {value: n for value, n in left.items() if not to.defines_on_entry(value)}
        return left | {value: n for value, n in zip(to.parameters, handed, strict=False) if n}

    def _ends_at(self, value: SSAValue, to: Segment) -> bool:
        if value in self._positions:
            return False
        return value in to.parameters or not self._liveness.is_live_at(to, value)

    @cached_property
    def _liveness(self) -> Liveness:
        return Liveness(self._points_to.graph)

    def _step(self, op: Operation, tallies: _Tallies) -> bool:
        """Applies the op to the tallies, and returns whether control can get past it."""
        for result in op.results if tallies else ():
            tallies.pop(result, None)
        match self._points_to.graph.meanings[op]:
            case Locks(reference, change):
                self._add(op, tallies, reference, change)
            case Returns():
                left = {i: tallies.pop(value, 0) for value, i in self._positions.items()}
                left |= {~i: tallies.pop(value, 0) for i, value in enumerate(op.operands)}
                self._left = _meet(self._left, {key: tally for key, tally in left.items() if tally})
            case _ if op in self._points_to.bindings:
                return self._call(op, tallies)
            case _:
                pass
        return True

    def _call(self, op: Operation, tallies: _Tallies) -> bool:
        lowest: dict[int, int] = {}
        # What unknown code may lock is in no group that can go.
        left: dict[int, int] | None = {} if op in self._points_to.opaque else None
        for callee in self._points_to.callees(op):
            summary = self._summaries.get(callee.body, _Balance({}, {}))
            lowest = _meet(lowest, summary.lowest)
            left = left if summary.left is None else _meet(left, summary.left)
        # One object may be passed twice, so every argument's lowest point is taken at once.
        dipped = dict(tallies) if lowest else tallies
        for position, low in lowest.items():
            self._add(op, dipped, op.operands[position], low)
        for position, change in sorted((left or {}).items(), key=lambda item: item[1]):
            value = op.operands[position] if position >= 0 else op.results[~position]
            self._add(op, tallies, value, change)
        return left is not None

    def _add(self, op: Operation, tallies: _Tallies, value: SSAValue, change: int) -> None:
        tally = _sum(tallies.pop(value, 0), change)
        if tally < 0 and (position := self._positions.get(value)) is not None:
            self._lowest[position] = min(self._lowest.get(position, 0), tally)
        elif tally < 0:
            self._unproved.add(op)
            tally = 0
        if tally:
            tallies[value] = tally
