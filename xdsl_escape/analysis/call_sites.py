"""Calls whose targets are known, with what the callee's nodes stand for there."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.flows.function import FunctionFlows
from xdsl_escape.analysis.flows.nodes import Node
from xdsl_escape.analysis.flows.points_to import Holder


class CallSite(NamedTuple):
    """A call, or an invoke that could become one."""

    op: Operation
    callee: FuncOp
    bound: Mapping[Node, Holder]


def call_site(flows: FunctionFlows, op: Operation) -> CallSite | None:
    targets = flows.bindings.get(op, {})
    if len(targets) != 1 or op in flows.opaque:
        return None
    return CallSite(op, *next(iter(targets.items())))


def call_sites(flows: FunctionFlows) -> Iterator[CallSite]:
    """In the order of the flow graph."""
    ops = (op for op in flows.graph.meanings if op in flows.bindings)
    return (site for op in ops if (site := call_site(flows, op)) is not None)


def call_targets(flows: FunctionFlows) -> Iterator[CallSite]:
    """Like `call_sites`, but an invoke with several targets comes once for each."""
    for op in flows.graph.meanings:
        if op in flows.bindings and op not in flows.opaque:
            yield from (CallSite(op, *target) for target in flows.bindings[op].items())
