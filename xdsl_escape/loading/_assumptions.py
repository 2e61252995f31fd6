"""What a piece of compiled code has assumed, in words, and which of that a load has broken."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from xdsl.ir import Operation

from xdsl_escape.analysis.points_to.summaries import PointsToSummary
from xdsl_escape.dialects import obj
from xdsl_escape.loading._facts import Convention, Facts, Receivers
from xdsl_escape.loading._source import Function
from xdsl_escape.support.errors import position_of

_MOST_NAMED = 3


@dataclass(frozen=True, eq=False)
class Assumptions:
    """Those of one compiled function, with all that it has inlined and the variants it calls."""

    facts: Mapping[Function, Facts]
    summaries: Mapping[Function, Sequence[PointsToSummary]]
    """Every summary that the passes had of each callee that a load could change."""
    modules: int
    """How many modules the program had then."""

    def __iter__(self) -> Iterator[str]:
        for function, facts in self.facts.items():
            for op, receivers in facts.invokes.items():
                targets = _listed(receivers.targets) or "no function"
                yield f"{_invoke(op, function)} reaches only {targets}"
            for op, answer in facts.answers.items():
                yield f"{_test(op, function)} is {str(answer).lower()} for every object"
            for op in (op for op in facts.exact if op not in facts.answers):
                yield f"{_test(op, function)} meets no subclass"
            for op in facts.read_only:
                yield f"no reference is stored through {_finding(op, function)}"
            for callee in facts.acyclic:
                yield f"{callee} does not lead back to {function}"
            if facts.pairs_locks:
                yield f"no callee of {function} lets go of a lock that it has not taken"
        for callee in self.summaries:
            yield f"{callee} does no more than its summary says"


def broken_facts(function: Function, then: Facts, now: Facts) -> Iterator[str]:
    """Yields the reasons for which code that was compiled from the function is now wrong."""
    for op, receivers in then.invokes.items():
        if (change := _change_of_receivers(receivers, now.invokes[op])) is not None:
            yield f"{_invoke(op, function)} {change}"
    for op, answer in then.answers.items():
        if now.answers.get(op) is not answer:
            yield f"{_test(op, function)} may now be {str(not answer).lower()}"
    for op in then.exact:
        if op not in now.exact and op not in then.answers:
            yield f"{_test(op, function)} may now meet a subclass"
    for op in then.read_only:
        if op not in now.read_only:
            yield f"a reference may now be stored through {_finding(op, function)}"
    for callee in then.acyclic:
        if callee not in now.acyclic:
            yield f"{callee} may now lead back to {function}"
    if then.pairs_locks and not now.pairs_locks:
        yield f"a callee of {function} may now let go of a lock that it has not taken"
    for callee, convention in then.callees.items():
        yield from _change_of_convention(callee, convention, now.callees[callee])
    yield from _change_of_convention(function, then.convention, now.convention)


def _change_of_receivers(then: Receivers, now: Receivers) -> str | None:
    if new := [target for target in now.targets if target not in then.targets]:
        return f"may now reach {_listed(new)}"
    if then.is_total and not now.is_total:
        return "may now have a receiver that lacks the method"
    classes = [op for op in now.methods if op not in then.methods]
    if len(then.targets) == 1:
        # It has become a call, behind a test that a new subclass passes too.
        checked = set(then.introducing)
        classes = [op for op in classes if not then.is_total and checked.isdisjoint(op.lineage())]
    names = _listed(op.symbol for op in classes)
    return f"may now have a receiver of class {names}" if classes else None


def _change_of_convention(function: Function, then: Convention, now: Convention) -> Iterator[str]:
    if then.loads != now.loads:
        yield f"{function} may now load a module"
    elif then.carries != now.carries:
        yield f"{function} may now throw to a catch"


def _invoke(op: Operation, function: Function) -> str:
    assert isinstance(op, obj.InvokeOp)
    return f"the invoke of {op.method} {_place(op, function)}"


def _test(op: Operation, function: Function) -> str:
    assert isinstance(op, obj.InstanceOfOp)
    return f"the test for {op.class_name} {_place(op, function)}"


def _finding(op: Operation, function: Function) -> str:
    return f"the result of {op.name} {_place(op, function)}"


def _place(op: Operation, function: Function) -> str:
    position = position_of(op)
    return f"in {function}" if position is None else f"in {function} at {position}"


def _listed(things: Iterable[object]) -> str:
    names = list(map(str, things))
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")
