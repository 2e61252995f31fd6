"""Finds the *doubts* of an op: the requirements that nothing before it proves.

    obj.load %p[@Box::@v]        may fail
    obj.load %p[@Box::@w]        cannot, whether the first stays or only its check does

A proof is the op that a reference comes from, or an op, an assertion or a branch that dominates.
It takes one walk of the dominator tree, and none if the allocations settle everything.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property

from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph, Junction, Segment
from xdsl_escape.dialects import obj
from xdsl_escape.semantics import describe, known_integer
from xdsl_escape.semantics import requirements as r
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.conditions import Below, NotNull, NullOrA, condition_for, facts_from

Doubts = Mapping[Operation, Sequence[r.Requirement]]

_GIVES_AN_OBJECT = v.Allocates | v.Clones | v.NamesConstant

# How many values may merge into a reference that is to be proved an object.
_MOST_ORIGINS = 64


def find_doubts(graph: FlowGraph, ops: Iterable[Operation]) -> Doubts:
    """Returns the unproved requirements of each of these ops that may fail."""
    asked = {
        op: left
        for op in filter(r.can_fail, ops)
        if (left := [need for need in r.requirements_of(op) if not is_evident(need)])
    }
    return _Prover(graph).doubts(asked) if asked else {}


def unproved(graph: FlowGraph, asked: Doubts) -> Doubts:
    """Returns what is not known to hold at each op, of requirements that the op does not check."""
    left = {op: own for op, by in asked.items() if (own := [n for n in by if not is_evident(n)])}
    return _Prover(graph, are_checked=False).doubts(left) if left else {}


def is_evident(need: r.Requirement) -> bool:
    """Returns whether the definitions of its operands prove the requirement."""
    match need:
        case r.Present(reference):
            return isinstance(defined_as(reference), _GIVES_AN_OBJECT)
        case r.OfObject(reference):
            maker = r.allocation_of(reference)
            made = None if maker is None else describe(maker)
            shape = made.shape if isinstance(made, v.Allocates | v.NamesConstant) else None
            return shape is not None and need.failure(shape) is None
        case r.NotNegative(length):
            known = known_integer(length)
            return isinstance(length.owner, obj.LengthOp) or (known is not None and known >= 0)
        case r.Divides(divisor):
            return known_integer(divisor) not in (None, 0, -1)
        case _:
            return False


def defined_as(value: SSAValue) -> v.Meaning | None:
    """Returns the meaning of the op that defines the value, if there is one."""
    return describe(value.op) if isinstance(value, OpResult) else None


class _Prover:
    def __init__(self, graph: FlowGraph, *, are_checked: bool = True):
        self._graph = graph
        self._are_checked = are_checked
        """The requirements that are asked about hold after their ops."""
        self._here = range(0)
        """The positions, in a pre-order of the tree, of all that the current segment dominates."""
        self._known: dict[Hashable, range] = {}
        """The subtree where each fact holds. The walk never returns, so the latest will do."""
        self._classes = defaultdict[SSAValue, list[tuple[range, Sequence[obj.ClassOp]]]](list)

    def doubts(self, asked: Doubts) -> Doubts:
        graph, doubts = self._graph, dict[Operation, Sequence[r.Requirement]]()
        tree = graph.dominators
        spans = {segment: tree.span(segment) for segment in filter(tree.reaches, graph.segments)}
        needs = (need for own in asked.values() for need in own)
        subjects = {self._name(need.reference) for need in needs if isinstance(need, r.OfObject)}
        for segment in sorted(spans, key=lambda segment: spans[segment].start):
            self._here = spans[segment]
            self._enter(segment)
            for op in segment.ops:
                if isinstance(meaning := graph.meanings[op], v.Asserts):
                    self._assume(meaning.condition, True)
                elif op in asked:
                    if left := [need for need in asked[op] if not self._is_proved(need)]:
                        doubts[op] = left
                    self._learn_all(left if self._are_checked else ())
                elif r.can_fail(op) and not subjects.isdisjoint(map(self._name, op.operands)):
                    self._learn_all(r.requirements_of(op))
        # Code that no path leads to has no place in the tree.
        stranded = (op for segment in graph.segments if segment not in spans for op in segment.ops)
        return doubts | {op: asked[op] for op in stranded if op in asked}

    def _enter(self, segment: Segment) -> None:
        origin = segment.origin
        if isinstance(origin, Segment):
            op = origin.ops[-1]
        elif isinstance(origin, Junction) and len(origin.edges) == 1:
            op = origin.edges[0].sender.op
        else:
            return
        if (test := condition_for(op, segment.block)) is not None:
            self._assume(*test)

    def _assume(self, condition: SSAValue, holds: bool) -> None:
        for fact in facts_from(condition, holds):
            match fact:
                case NotNull(reference):
                    self._learn(self._name(reference))
                case NullOrA(reference, class_op):
                    self._learn_classes(reference, [class_op])
                case Below(index, bound):
                    self._learn((_number(index), self._bound(bound)))

    def _learn_all(self, needs: Iterable[r.Requirement]) -> None:
        for need in needs:
            if isinstance(need, r.IsA):
                self._learn_classes(need.reference, need.classes)
            elif not isinstance(need, r.Held):
                self._learn(self._key(need))

    def _learn(self, key: Hashable) -> None:
        if not self._holds(key):
            self._known[key] = self._here

    def _learn_classes(self, reference: SSAValue, classes: Sequence[obj.ClassOp]) -> None:
        self._classes_of(reference).append((self._here, classes))

    def _classes_of(self, reference: SSAValue) -> list[tuple[range, Sequence[obj.ClassOp]]]:
        known = self._classes[self._name(reference)]
        while known and self._here.start not in known[-1][0]:
            known.pop()
        return known

    def _holds(self, key: Hashable) -> bool:
        return self._here.start in self._known.get(key, ())

    def _is_proved(self, need: r.Requirement) -> bool:
        if isinstance(need, r.IsA):
            return any(all(map(need.admits, own)) for _, own in self._classes_of(need.reference))
        if self._holds(self._key(need)):
            return True
        return isinstance(need, r.Present) and self._is_always_an_object(need.reference)

    def _key(self, need: r.Requirement) -> Hashable:
        match need:
            case r.Present(reference):
                return self._name(reference)
            case r.InRange(reference, index):
                return _number(index), self._length(reference)
            case r.Divides():
                return object()  # Whether it overflows depends on the dividend too.
            case _:
                return need

    def _length(self, array: SSAValue) -> SSAValue | int:
        """Returns the length of the array, or else the array itself to stand for it."""
        length = r.evident_length(array)
        return self._name(array) if length is None else _number(length)

    def _bound(self, value: SSAValue) -> SSAValue | int:
        op = value.owner
        return self._length(op.array) if isinstance(op, obj.LengthOp) else _number(value)

    def _name(self, value: SSAValue) -> SSAValue:
        """Returns one name for a value that an `scf.while` tests and then hands to its body."""
        sources = self._sources.get(value, ())
        return sources[0] if len(sources) == 1 else value

    def _is_always_an_object(self, reference: SSAValue) -> bool:
        origins, seen = [reference], {reference}
        for value in origins:
            meaning = None if value in self._sources else defined_as(value)
            if isinstance(meaning, _GIVES_AN_OBJECT):
                continue
            is_select = isinstance(meaning, v.Selects)
            sources = (meaning.if_true, meaning.if_false) if is_select else self._sources.get(value)
            if not sources or len(origins) > _MOST_ORIGINS:
                return False
            origins += (source for source in sources if source not in seen)
            seen.update(sources)
        return True

    @cached_property
    def _sources(self) -> dict[SSAValue, list[SSAValue]]:
        """The values that are sent to each parameter that is an object."""
        sources: dict[SSAValue, list[SSAValue]] = {}
        for junction in self._graph.junctions:
            positions = [i for i, value in enumerate(junction.parameters) if value.type == obj.ref]
            if positions and not junction.opaque:
                sent = [edge.sender.values for edge in junction.edges]
                for receiver in junction.receivers:
                    own = receiver.values
                    sources.update((own[i], [values[i] for values in sent]) for i in positions)
        return sources


def _number(value: SSAValue | int) -> SSAValue | int:
    known = value if isinstance(value, int) else known_integer(value)
    return value if known is None else known
