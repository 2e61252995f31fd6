"""Finds which value comes from which in a loop, where one node stands for all their objects."""

from collections.abc import Iterable, Iterator, Sequence

from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.cfg.flow_graph import Junction, Segment
from xdsl_escape.analysis.points_to.graph import PointsTo, ReferenceStore
from xdsl_escape.analysis.points_to.sets import ObjectSet
from xdsl_escape.analysis.points_to.solver import PointsToVariable
from xdsl_escape.semantics.control import RunsRegions
from xdsl_escape.semantics.vocabulary import Allocates, Writes
from xdsl_escape.support.graphs import post_order, union


def kept_from_last_trip(
    points_to: PointsTo, header: Junction, body: Sequence[Segment], sent_round: Iterable[SSAValue]
) -> ObjectSet:
    """Returns what the loop may store or send round, of all that its header's values lead to."""
    old = _derived_within_trip(points_to, header, body)
    kept = [one.nodes for value in sent_round if (one := points_to.variables.get(value)) in old]
    ops = (op for segment in body for op in segment.ops if op in points_to.stores)
    kept += (store.values for op in ops for store in _stores_of_old(points_to, op, old))
    return union(kept)


def _derived_within_trip(
    points_to: PointsTo, header: Junction, body: Sequence[Segment]
) -> set[PointsToVariable]:
    variable, meanings = points_to.variables.get, points_to.graph.meanings
    leads: dict[PointsToVariable, list[PointsToVariable]] = {}

    def lead(source: PointsToVariable | None, target: PointsToVariable | None) -> None:
        if source is not None and target is not None:
            leads.setdefault(source, []).append(target)

    for segment in body:
        for edge in (edge for edge in segment.edges if edge.target is not header):
            for receiver in edge.target.receivers:
                for sent, received in zip(edge.sender.values, receiver.values, strict=False):
                    lead(variable(sent), variable(received))
        for op in segment.ops:
            results = [variable(result) for result in op.results]
            if op in points_to.bindings:
                bound = (item for one in points_to.bindings[op] for item in one.variables.items())
                for node, inner in (item for item in bound if item[0].position >= 0):
                    if inner is not (operand := variable(op.operands[node.position])):
                        lead(operand, inner)
                    for result in (result for result in results if result in inner.edges):
                        lead(inner, result)
            elif op not in points_to.made and not isinstance(meanings[op], RunsRegions):
                for operand in op.operands:
                    for result in results:
                        lead(variable(operand), result)

    carried = (variable(value) for segment in header.segments for value in segment.parameters)
    return set(post_order(filter(None, carried), lambda one: leads.get(one, ())))


def _stores_of_old(
    points_to: PointsTo, op: Operation, old: set[PointsToVariable]
) -> Iterator[ReferenceStore]:
    # Copies and unknown code store what they find in their operands, under names of their own.
    meaning = points_to.graph.meanings[op]
    is_plain = op in points_to.bindings or isinstance(meaning, Allocates | Writes)
    is_vague = op in points_to.opaque or not is_plain
    all_are_old = is_vague and any(points_to.variables.get(value) in old for value in op.operands)
    return (store for store in points_to.stores[op] if all_are_old or store.value in old)
