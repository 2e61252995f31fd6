"""Finds the shortest escape path behind a verdict, from the reasons on the graph's edges."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.calls.functions import is_defined, thrown_position
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.nodes import WORLD, Node
from xdsl_escape.analysis.points_to.sets import ObjectSet
from xdsl_escape.analysis.points_to.solver import EdgeCause, EdgeReason, PointsToVariable
from xdsl_escape.analysis.points_to.summaries import Evidence, LinkFact, ResultFact, image
from xdsl_escape.semantics import is_reference
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.constants import is_nothing
from xdsl_escape.support.graphs import post_order
from xdsl_escape.support.messages import op_name

# Chains through callees can double at each level.
_MOST_STEPS = 200


@dataclass(frozen=True)
class Step:
    """One step of an escape path: what an op does with the object, or with one that holds it."""

    op: Operation
    text: str
    """A phrase for people, such as "stored in the global @last". Its wording may change."""
    depth: int = 0
    """The number of calls that the op lies below the start of the path."""


@dataclass(frozen=True)
class Need:
    """An op for which a pass needs the real object."""

    op: Operation
    text: str
    is_use: bool
    """The object goes wherever the op takes it. If not, the escape path ends at the op."""


def why_leaked(points_to: PointsTo, objects: ObjectSet) -> list[Step]:
    return _steps(points_to, _search_for_leak(points_to, points_to.members(objects)))


def why_outlasting(points_to: PointsTo, objects: ObjectSet) -> list[Step]:
    results = set(points_to.result_variables.values())

    def is_outside(variable: PointsToVariable) -> bool:
        container = _container(points_to, variable)
        return variable in results or (container is not None and container.kind.is_outer)

    return _steps(points_to, _search(points_to, points_to.members(objects), is_outside))


def why_passed(points_to: PointsTo, objects: ObjectSet) -> list[Step]:
    for call in points_to.bindings:
        if points_to.reach(points_to.operands_of(call)) & objects:
            return [*way_to(points_to, objects, call.operands), Step(call, "passed to a call")]
    return []


def way_to(points_to: PointsTo, objects: ObjectSet, values: Iterable[SSAValue]) -> list[Step]:
    """Returns the steps by which one of the values comes to refer to the objects, or reach them."""
    goals = {points_to.variables[value] for value in values if points_to.follows(value)}
    return _steps(points_to, _search(points_to, points_to.members(objects), goals.__contains__))


def use_by(op: Operation, meaning: v.Meaning | None) -> str:
    """Returns what an op does with an object that it takes."""
    match meaning:
        case v.Calls(callee):
            unknown = "" if is_defined(callee) else ", which is unknown code"
            return f"passed to {SymbolRefAttr(callee.sym_name)}{unknown}"
        case v.Dispatches(method=method):
            return f'passed to the method "{method}"'
        case v.Returns():
            return _way_out(op)
        case v.WritesGlobal(name):
            return f"stored in the global {name}"
        case v.Writes(reference, alias_class=alias_class):
            return f"stored in {_cells(alias_class)} of {_label(reference)}"
        case v.Hashes():
            return "asked for its identity hash"
        case None:
            return f"used by {op_name(op)}, which has no model"
        case _:
            return f"used by {op_name(op)}"


def _text(points_to: PointsTo, reason: EdgeReason) -> str:
    op, meaning = reason.op, points_to.graph.meanings[reason.op]
    if reason.cause is EdgeCause.REARRANGED:
        passing = reason._replace(cause=EdgeCause.UNKNOWN_CODE)
        return f"{_text(points_to, passing)} and may rearrange it"
    match meaning:
        case v.Calls() | v.Dispatches():
            return _text_of_call(reason)
        case v.Reads(reference, alias_class=alias_class):
            return f"loaded from {_cells(alias_class)} of {_label(reference)}"
        case v.Allocates():
            return f"stored in {_cells(reason.alias_class)} of {_label(op.results[0])}"
        case v.Clones(source):
            return f"copied from {_label(source)} to {_label(op.results[0])}"
        case v.CopiesCells(source, target):
            return f"copied from {_label(source)} to {_label(target)}"
        case v.Writes() | v.WritesGlobal() | v.Returns():
            return use_by(op, meaning)
        case _:
            return use_by(op, None)


def _text_of_call(reason: EdgeReason) -> str:
    evidence = reason.evidence
    callee = reason.callee if evidence is None else evidence.points_to.graph.root.parent
    if not isinstance(callee, FuncOp):
        return "passed to a method, and the world is open"
    name = SymbolRefAttr(callee.sym_name)
    if reason.cause is EdgeCause.UNKNOWN_CODE:
        why = "the analysis could not follow" if is_defined(callee) else "is unknown code"
        return f"passed to {name}, which {why}"
    is_result = evidence is not None and isinstance(evidence.fact, ResultFact)
    return f"returned by {name}" if is_result else f"passed to {name}"


def _way_out(exit: Operation) -> str:
    """Returns how an object leaves by an op that may also be a lowered throw."""
    function = exit
    while not isinstance(function, FuncOp) and (parent := function.parent_op()) is not None:
        function = parent
    if (position := thrown_position(function)) is None:
        return "returned"
    objects = [is_reference(value.type) and not is_nothing(value) for value in exit.operands]
    if not any(objects[position : position + 1]):
        return "returned"
    return "thrown" if sum(objects) == 1 else "returned or thrown"


def _label(value: SSAValue) -> str:
    return "an object" if value.name_hint is None else f"%{value.name_hint}"


def _cells(alias_class: Hashable) -> str:
    return str(alias_class) if isinstance(alias_class, SymbolRefAttr) else "an element"


def _steps(points_to: PointsTo, reasons: list[EdgeReason]) -> list[Step]:
    steps: list[Step] = []
    pending = [(points_to, iter(reasons))]
    while pending and len(steps) < _MOST_STEPS:
        points_to, rest = pending[-1]
        if (reason := next(rest, None)) is None:
            pending.pop()
            continue
        steps.append(Step(reason.op, _text(points_to, reason), len(pending) - 1))
        if reason.evidence is not None:
            pending.append((reason.evidence.points_to, iter(_within_callee(reason.evidence))))
    return steps


def _within_callee(evidence: Evidence) -> list[EdgeReason]:
    points_to, fact = evidence
    starts = [node for node in points_to.nodes if image(points_to, node) == fact.value]
    if not isinstance(fact, LinkFact):
        result = points_to.result_variables[fact.position]
        return _search(points_to, starts, lambda at: at is result, held=False)
    if fact.container == WORLD:
        return _search_for_leak(points_to, starts)

    def is_in_container(variable: PointsToVariable) -> bool:
        container = _container(points_to, variable)
        return container is not None and image(points_to, container) == fact.container

    return _search(points_to, starts, is_in_container, held=False)


def _container(points_to: PointsTo, variable: PointsToVariable) -> Node | None:
    return None if variable.container is None else points_to.nodes[variable.container]


def _search_for_leak(points_to: PointsTo, starts: Iterable[Node]) -> list[EdgeReason]:
    return _search(points_to, starts, lambda at: _container(points_to, at) == WORLD)


_State = tuple[int, PointsToVariable]


def _search(
    points_to: PointsTo,
    starts: Iterable[Node],
    is_goal: Callable[[PointsToVariable], bool],
    held: bool = True,
) -> list[EdgeReason]:
    """Follows the nodes to a goal. With `held`, it follows any node that comes to hold one too."""
    solver = points_to.solver
    loaded_from: dict[int, list[int]] = {}
    for container, loaded in solver.outside_edges if held else ():
        loaded_from.setdefault(loaded, []).append(container)

    def entries(index: int | None) -> Iterator[_State]:
        around = post_order([] if index is None else [index], lambda i: loaded_from.get(i, ()))
        return ((i, source) for i in reversed(around) for source in solver.sources[i])

    previous: dict[_State, tuple[_State, EdgeReason | None] | None] = {}
    previous.update((state, None) for node in starts for state in entries(solver.indices[node]))
    queue = deque(previous)
    while queue:
        index, variable = state = queue.popleft()
        if is_goal(variable):
            reasons: list[EdgeReason | None] = []
            while (step := previous[state]) is not None:
                state, reason = step
                reasons.append(reason)
            return [reason for reason in reversed(reasons) if reason is not None]
        selections = solver.selections.get(variable, ())
        moves = [((index, to), why) for to, why in variable.edges.items()]
        moves += (((index, to), None) for to in selections if to.nodes >> index & 1)
        moves += ((entry, None) for entry in entries(variable.container if held else None))
        for following, reason in moves:
            if following not in previous:
                previous[following] = state, reason
                queue.append(following)
    return []
