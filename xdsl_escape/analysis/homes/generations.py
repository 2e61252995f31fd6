"""Structures that each trip of a loop builds anew, and that the next trip reads and drops.

    scf.for ... iter_args(%old = %first) {
      %new = func.call @step(%old)          // keeps no part of %old in %new
      scf.yield %new
    }

The flows have one node for all generations, so this follows the *old* references: those that the
header carries in, and all that is read through them. None may be stored or go round again.
"""

from collections.abc import Collection, Iterator

from xdsl.ir import Operation

from xdsl_escape.analysis.flow_graph import Junction, Segment
from xdsl_escape.analysis.flows.function import FunctionFlows
from xdsl_escape.analysis.flows.points_to import Holder
from xdsl_escape.analysis.flows.timeline import Timeline
from xdsl_escape.analysis.graphs import post_order, union
from xdsl_escape.analysis.homes.live import held_from_outside, loop_body, reached_by
from xdsl_escape.semantics.control import RunsRegions
from xdsl_escape.semantics.vocabulary import Allocates, Writes


def outliving_next_trip(timeline: Timeline, header: Junction) -> int:
    """The nodes with an object that may be needed at the header twice."""
    flows, body = timeline.flows, loop_body(header)
    if flows.graph.segments[0] in body or header.opaque:
        return -1
    old = _old_holders(flows, header, body)
    live = timeline.liveness.live_positions(header)
    sent = (e.sender.values[i] for e in header.edges if header.is_back_edge(e) for i in live)
    kept = [flows.holders[value] for value in sent if flows.holders.get(value) in old]
    kept += (h for segment in body for op in segment.ops for h in _old_stored_by(flows, op, old))
    outside = reached_by(timeline, held_from_outside(timeline, header))
    return outside | flows.reach(union(holder.nodes for holder in kept))


def _old_holders(flows: FunctionFlows, header: Junction, body: list[Segment]) -> set[Holder]:
    leads: dict[Holder, list[Holder]] = {}

    def lead(source: Holder | None, target: Holder | None) -> None:
        if source is not None and target is not None:
            leads.setdefault(source, []).append(target)

    for segment in body:
        for edge in (edge for edge in segment.edges if edge.target is not header):
            for receiver in edge.target.receivers:
                for sent, received in zip(edge.sender.values, receiver.values, strict=False):
                    lead(flows.holders.get(sent), flows.holders.get(received))
        for op in segment.ops:
            results = [flows.holders.get(result) for result in op.results]
            if op in flows.bindings:
                for bound in flows.bindings[op].values():
                    for node, inner in (item for item in bound.items() if item[0].position >= 0):
                        operand = flows.holders.get(op.operands[node.position])
                        if inner is not operand:
                            lead(operand, inner)
                        for result in (result for result in results if result in inner.edges):
                            lead(inner, result)
            elif op not in flows.made and not isinstance(flows.graph.meanings[op], RunsRegions):
                for operand in op.operands:
                    for result in results:
                        lead(flows.holders.get(operand), result)

    carried = (flows.holders.get(value) for s in header.segments for value in s.parameters)
    return set(post_order(filter(None, carried), lambda holder: leads.get(holder, ())))


def _old_stored_by(
    flows: FunctionFlows, op: Operation, old: Collection[Holder]
) -> Iterator[Holder]:
    # Copies and unknown code store what they find in their operands, under names of their own.
    is_plain = op in flows.bindings or isinstance(flows.graph.meanings[op], Allocates | Writes)
    is_vague = op in flows.opaque or not is_plain
    all_are_old = is_vague and any(flows.holders.get(value) in old for value in op.operands)
    return (value for _, value in flows.stores.get(op, ()) if all_are_old or value in old)
