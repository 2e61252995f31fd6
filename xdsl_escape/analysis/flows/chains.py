"""The shortest chain of ops behind a verdict, from the reasons on the edges."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.flows.function import FunctionFlows
from xdsl_escape.analysis.flows.nodes import WORLD, Node
from xdsl_escape.analysis.flows.points_to import Holder, Reason
from xdsl_escape.analysis.flows.summaries import Evidence, Link, image

# Chains through callees can double at each level.
_MOST_STEPS = 200


@dataclass(frozen=True)
class Step:
    """One link of a chain: what an op does with the object, or with one that holds it."""

    op: Operation
    text: str
    """For people, such as "stored in the global @last". Its wording may change."""
    depth: int = 0
    """How many calls deep the op is."""


@dataclass(frozen=True)
class Need:
    """An op that a pass could not do without the real object for."""

    op: Operation
    text: str
    is_use: bool
    """The object goes wherever the op takes it. If not, the chain ends at the op."""


def why_leaked(flows: FunctionFlows, objects: int) -> list[Step]:
    return _steps(_search(flows, flows.members(objects), lambda at: at.container == WORLD))


def why_outlasting(flows: FunctionFlows, objects: int) -> list[Step]:
    results = set(flows.results.values())

    def is_outside(holder: Holder) -> bool:
        return holder in results or (
            holder.container is not None and holder.container.kind.is_outer
        )

    return _steps(_search(flows, flows.members(objects), is_outside))


def why_passed(flows: FunctionFlows, objects: int) -> list[Step]:
    for call in flows.bindings:
        operands = {flows.holders[value] for value in call.operands if value in flows.holders}
        if any(flows.reach(holder.nodes) & objects for holder in operands):
            reasons = _search(flows, flows.members(objects), operands.__contains__)
            return _steps([*reasons, Reason(call, "passed to a call")])
    return []


def way_to(flows: FunctionFlows, objects: int, values: Iterable[SSAValue]) -> list[Step]:
    """How one of the values comes to refer to the objects, or to something that holds them."""
    holders = {flows.holders[value] for value in values if value in flows.holders}
    return _steps(_search(flows, flows.members(objects), holders.__contains__))


def _steps(reasons: list[Reason]) -> list[Step]:
    steps: list[Step] = []
    pending = [iter(reasons)]
    while pending and len(steps) < _MOST_STEPS:
        if (reason := next(pending[-1], None)) is None:
            pending.pop()
            continue
        steps.append(Step(reason.op, reason.text, len(pending) - 1))
        if reason.evidence is not None:
            pending.append(iter(_within_callee(reason.evidence)))
    return steps


def _within_callee(evidence: Evidence) -> list[Reason]:
    flows, fact = evidence
    starts = [node for node in flows.points_to.nodes if image(flows, node) == fact.value]
    if not isinstance(fact, Link):
        return _search(flows, starts, lambda at: at is flows.results[fact.position], held=False)
    if fact.container == WORLD:
        return _search(flows, starts, lambda at: at.container == WORLD)

    def is_in_container(holder: Holder) -> bool:
        return holder.container is not None and image(flows, holder.container) == fact.container

    return _search(flows, starts, is_in_container, held=False)


_State = tuple[Node, Holder]


def _search(
    flows: FunctionFlows,
    starts: Iterable[Node],
    is_goal: Callable[[Holder], bool],
    held: bool = True,
) -> list[Reason]:
    """Follow the nodes along edges. With `held`, also follow any node that comes to hold one."""

    def entries(node: Node | None) -> Iterator[_State]:
        while node is not None:
            yield from ((node, holder) for holder in flows.points_to.sources.get(node, ()))
            node = flows.natural_container(node) if held else None

    previous: dict[_State, tuple[_State, Reason | None] | None] = {}
    previous.update((state, None) for node in starts for state in entries(node))
    queue = deque(previous)
    while queue:
        node, holder = state = queue.popleft()
        if is_goal(holder):
            reasons: list[Reason | None] = []
            while (step := previous[state]) is not None:
                state, reason = step
                reasons.append(reason)
            return [reason for reason in reversed(reasons) if reason is not None]
        bit = flows.points_to.bit(node)
        moves = [((node, to), why) for to, why in holder.edges.items()]
        moves += (((node, to), None) for to in holder.selections if to.nodes & bit)
        moves += ((entry, None) for entry in entries(holder.container if held else None))
        for following, reason in moves:
            if following not in previous:
                previous[following] = state, reason
                queue.append(following)
    return []
