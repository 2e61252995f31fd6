"""Callees that keep an argument only on some paths, and so could say whether they did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.cfg.flow_graph import Segment
from xdsl_escape.analysis.escape.program import ProgramEscapes
from xdsl_escape.analysis.points_to.call_sites import call_site
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.nodes import argument
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.semantics.vocabulary import Returns

_DEEPEST_CALL = 16


class Question(NamedTuple):
    """Did this call keep any of these?"""

    callee: FuncOp
    arguments: frozenset[int]
    contents: frozenset[int]
    """The arguments for which all that they reach counts too."""


@dataclass(frozen=True)
class Answer:
    keeping: Sequence[Operation]
    """The ops that may put one where it outlasts the call. A return is one, and so is a call."""
    asking: Mapping[Operation, Question]
    """The calls among them that do so only on some paths."""
    is_always_yes: bool


class Handovers:
    def __init__(self, program: ProgramEscapes):
        self._program = program
        self._answers: dict[Question, Answer | None] = {}
        self._depth = 0

    def question(
        self,
        points_to: PointsTo,
        op: Operation,
        nodes: ObjectSet,
        containers: ObjectSet = NO_OBJECTS,
    ) -> Question | None:
        """About these nodes, and all within the containers. None if the answer would not help."""
        if (call := call_site(points_to, op)) is None:
            return None
        given = {
            i: points_to.objects_of(v) for i, v in enumerate(op.operands) if points_to.follows(v)
        }
        contents = (
            i
            for i, m in given.items()
            if points_to.contents(m) & nodes or points_to.reach(m) & containers
        )
        arguments = (i for i, mask in given.items() if mask & nodes)
        question = Question(call.callee, frozenset(arguments), frozenset(contents))
        answer = self.answer(question)
        return None if answer is None or answer.is_always_yes else question

    def answer(self, question: Question) -> Answer | None:
        """None for unknown code, and within a cycle or a long chain of calls."""
        if question not in self._answers and self._depth < _DEEPEST_CALL:
            self._answers[question] = None
            if (escapes := self._program.of(question.callee.body)) is not None:
                self._depth += 1
                self._answers[question] = self._work_out(escapes.points_to, question)
                self._depth -= 1
        return self._answers.get(question)

    def _work_out(self, points_to: PointsTo, question: Question) -> Answer:
        containers = points_to.set_of(
            *(n for n in points_to.nodes if n.position in question.contents)
        )
        nodes = containers | points_to.set_of(*map(argument, question.arguments))
        keeping = [
            op
            for op, stores in points_to.stores.items()
            if any(
                s.containers & points_to.outlasting and points_to.reach(s.values) & nodes
                for s in stores
            )
        ]
        asking = {op: q for op in keeping if (q := self.question(points_to, op, nodes, containers))}
        sure = set(keeping).difference(asking)

        def unkept(segment: Segment, top: int) -> int:
            is_reached = top or not segment.index
            return int(bool(is_reached) and not segment.cold and sure.isdisjoint(segment.ops))

        ends = points_to.graph.forward(NO_OBJECTS, unkept).items()
        may_say_no = any(
            unkept(segment, top) and isinstance(points_to.graph.meanings[segment.ops[-1]], Returns)
            for segment, top in ends
        )
        return Answer(keeping, asking, not may_say_no)
