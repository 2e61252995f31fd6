"""Sends cold paths past the *relays* before a null test: junctions that only hand values on.

      cf.br ^inner(%new)                               cf.br ^test(%new)
    ^inner(%e):                           =>
      cf.br ^test(%e)

An inlined tail call leaves one. It would mix a throw with the normal path before the test could
part them.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from xdsl.dialects import arith, cf
from xdsl.ir import Block, Operation
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph, Junction
from xdsl_escape.dialects import obj
from xdsl_escape.rewrite.control import flatten_scope
from xdsl_escape.rewrite.scopes import open_scope
from xdsl_escape.semantics.exits import exits_of
from xdsl_escape.support.graphs import post_order


class Parameter(NamedTuple):
    junction: Junction
    position: int


def bypass_relays(graph: FlowGraph, tested: Iterable[Parameter]) -> bool:
    """Returns whether anything changed, in which case the graph is out of date."""
    tested = list(tested)
    chain = (one for one in post_order(tested, _relays_to) if one not in tested)
    relays = list(dict.fromkeys(junction for junction, _ in chain))
    cold = {edge.sender.op for relay in relays for edge in relay.edges if edge.source.cold}
    changed = False
    # Inner relays come first, so a path that has skipped one goes on to skip the next.
    for relay in relays if cold else ():
        changed |= _bypass(graph, relay, cold)
    return changed


def _relays_to(parameter: Parameter) -> Iterator[Parameter]:
    for edge in parameter.junction.edges:
        relay, end = edge.source.origin, edge.sender.op
        if not isinstance(relay, Junction) or not isinstance(end, obj.ExitOp | cf.BranchOp):
            continue
        if relay.opaque or relay.is_loop_header or edge.source.cold:
            continue
        if relay.owner is not None and not isinstance(relay.owner, obj.ScopeOp):
            continue
        if not all(isinstance(op, arith.ConstantOp | obj.NullOp) for op in edge.source.ops[:-1]):
            continue
        own, sent = list(relay.parameters), end.operands[parameter.position]
        if sent in own and all(use.operation is end for value in own for use in value.uses):
            yield Parameter(relay, own.index(sent))


def _bypass(graph: FlowGraph, relay: Junction, cold: set[Operation]) -> bool:
    (*constants, end), owner = relay.segments[0].ops, relay.receivers[0].owner
    if isinstance(owner, Block):
        entering = (use.operation for use in owner.uses)
        senders = [op for op in entering if op in cold and isinstance(op, cf.BranchOp)]
        staying = []
    else:
        exits = exits_of(owner)
        staying = [op for op in exits if op.parent_op() is owner and op not in cold]
        senders = [op for op in exits if op not in staying]
        if not staying or cold.isdisjoint(senders):
            return False
    if not senders:
        return False
    if isinstance(owner, obj.ScopeOp) and isinstance(end, cf.BranchOp):
        # No branch leaves a region, so this path gets its turn once the scope is blocks.
        flatten_scope(owner)
        return True
    for op in constants:
        op.detach()
    Rewriter.insert_op(constants, InsertPoint.at_start(graph.segments[0].block))
    for sender in senders:
        copy = end.clone(dict(zip(relay.parameters, sender.operands, strict=True)))
        Rewriter.replace_op(sender, copy)
        cold.update([copy] if sender in cold else ())
    if isinstance(owner, obj.ScopeOp):
        open_scope(owner, staying)
    return True
