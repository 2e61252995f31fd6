"""Finds the locks on objects that no other thread can ever reach. They need not pair up.

    func.call @acquire(%p)       Both calls go to copies without their op,
    func.call @release(%p)       or neither does.

Ops that may lock one object form a *group*, and a group goes whole or not at all. A function
shows its callers the groups that touch what they can see, and each call is a member once for each.
"""

from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region

from xdsl_escape.analysis.escape.program import ProgramEscapes
from xdsl_escape.analysis.points_to.call_sites import call_site
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.nodes import WORLD, Kind, Node
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.analysis.points_to.summaries import image
from xdsl_escape.passes.obj_elide_locks._plan import Elision, solve_over_callers
from xdsl_escape.semantics.vocabulary import Locks
from xdsl_escape.support.graphs import strong_components


class _LockingOp(NamedTuple):
    op: Operation
    inner: frozenset[Node] = frozenset()
    """The callee's group, if the op is a call."""


@dataclass(frozen=True)
class _LockGroup:
    members: list[_LockingOp]
    sites: list[Operation]
    visible: frozenset[Node]
    """The summary's names for its objects. With the world among them, the group must stay."""


_Vertex: TypeAlias = _LockingOp | Node


class LockGroups:
    def __init__(
        self,
        program: ProgramEscapes,
        points_to: dict[Region, PointsTo],
        fixed: Collection[Region],
        unproved: Container[Operation],
    ):
        """Finds the groups. The `fixed` functions cannot be copied, and `unproved` ops stay."""
        self._unproved = unproved
        self._program = program
        self._points_to = points_to
        self._fixed = fixed
        self._groups: dict[Region, list[_LockGroup]] = {root: [] for root in points_to}
        solve_over_callers(points_to, self._update)

    def _update(self, root: Region) -> bool:
        """Returns whether the function shows something new. That only gains nodes and merges."""
        before = set(self._shown(root))
        self._groups[root] = self._find(self._points_to[root])
        return set(self._shown(root)) != before

    def elision(self, root: Region, released: frozenset[Node]) -> Elision:
        """Returns what can go if the caller drops the groups whose union is `released`."""
        going = [group for group in self._groups[root] if group.visible <= released]
        members = [member for group in going for member in group.members]
        contexts: dict[Operation, frozenset[Node]] = {}
        for op, inner in members:
            if inner:
                contexts[op] = inner.union(contexts.get(op, ()))
        callees = self._points_to[root].callees
        return Elision(
            [op for op, inner in members if not inner],
            {(op, callees(op)[0]): context for op, context in contexts.items()},
            [site for group in going for site in group.sites],
        )

    def _shown(self, root: Region) -> list[frozenset[Node]]:
        return [group.visible for group in self._groups[root] if group.visible]

    def _find(self, points_to: PointsTo) -> list[_LockGroup]:
        neighbours: dict[_Vertex, list[_Vertex]] = {}

        def join(one: _Vertex, other: _Vertex) -> None:
            neighbours.setdefault(one, []).append(other)
            neighbours.setdefault(other, []).append(one)

        function = points_to.graph.root.parent
        summary = self._program.summary(function) if isinstance(function, FuncOp) else None
        names: dict[Node, Node] = {}
        for member, objects in self._members(points_to):
            for node in points_to.members(objects & points_to.objects):
                join(member, node)
                seen = image(points_to, node) or node
                names[node] = seen if summary is None else summary.name_of(seen)
                join(node, names[node])

        groups: list[_LockGroup] = []
        for component in strong_components(neighbours, neighbours.__getitem__):
            nodes = [vertex for vertex in component if isinstance(vertex, Node)]
            members = [vertex for vertex in component if isinstance(vertex, _LockingOp)]
            sites = [node.op for node in nodes if node.op and node.kind is Kind.SITE]
            visible = frozenset(name for n in nodes if (name := names.get(n, n)).op is None)
            groups.append(_LockGroup(members, sites, visible))
        return groups

    def _members(self, points_to: PointsTo) -> Iterator[tuple[_LockingOp, ObjectSet]]:
        """Yields each op that locks, with some objects that it may lock."""
        world = points_to.world
        for op, accesses in points_to.locks.items():
            locked, call = [access.nodes for access in accesses], call_site(points_to, op)
            if op in self._unproved:
                yield from ((_LockingOp(op), nodes | world) for nodes in locked)
            elif call is not None and call.callee.body not in self._fixed:
                for inner in self._shown(call.callee.body):
                    for node in sorted(inner):
                        objects = world if node == WORLD else call.binding.objects(node)
                        yield _LockingOp(op, inner), objects
            else:
                pin = NO_OBJECTS if isinstance(points_to.graph.meanings[op], Locks) else world
                yield from ((_LockingOp(op), nodes | pin) for nodes in locked)
