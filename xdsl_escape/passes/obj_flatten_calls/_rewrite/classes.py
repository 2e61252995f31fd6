"""Answers the class tests and invokes of a copy that knows the classes of its arguments."""

from collections.abc import Mapping

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.calls.graph import CallGraph
from xdsl_escape.passes.obj_flatten_calls._plan.classes import ClassPlan
from xdsl_escape.rewrite.dispatch import redirect
from xdsl_escape.rewrite.editing import replace
from xdsl_escape.rewrite.simplify import simplify
from xdsl_escape.rewrite.specialiser import Specialised
from xdsl_escape.semantics.constants import integer_op


def assume_classes(
    calls: CallGraph, function: Specialised, plan: ClassPlan, callees: Mapping[Operation, FuncOp]
) -> None:
    for op, answer in plan.answers.items():
        replace(function[op], integer_op(answer, op.results[0].type))
    for op, callee in {**plan.targets, **callees}.items():
        redirect(calls, function[op], callee)
    if plan.answers:
        simplify(function.root)
