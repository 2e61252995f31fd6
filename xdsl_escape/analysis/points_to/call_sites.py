"""Finds the calls with one known callee, and what the callee's nodes stand for there."""

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.points_to.graph import Binding, PointsTo


class CallSite(NamedTuple):
    """A call, or an invoke that could become one."""

    op: Operation
    callee: FuncOp
    binding: Binding


def call_site(points_to: PointsTo, op: Operation) -> CallSite | None:
    match points_to.bindings.get(op):
        case [Binding(FuncOp() as callee) as binding] if op not in points_to.opaque:
            return CallSite(op, callee, binding)
        case _:
            return None


def call_sites(points_to: PointsTo) -> Iterator[CallSite]:
    return (site for op in points_to.bindings if (site := call_site(points_to, op)) is not None)
