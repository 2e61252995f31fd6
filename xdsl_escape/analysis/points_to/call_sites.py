"""Calls whose targets are known, with what the callee's nodes stand for there."""

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.points_to.function import Binding, FunctionFlows


class CallSite(NamedTuple):
    """A call, or an invoke that could become one."""

    op: Operation
    callee: FuncOp
    binding: Binding


def call_site(flows: FunctionFlows, op: Operation) -> CallSite | None:
    match flows.bindings.get(op):
        case [Binding(FuncOp() as callee) as binding] if op not in flows.opaque:
            return CallSite(op, callee, binding)
        case _:
            return None


def call_sites(flows: FunctionFlows) -> Iterator[CallSite]:
    """In the order of the flow graph."""
    return (site for op in flows.bindings if (site := call_site(flows, op)) is not None)
