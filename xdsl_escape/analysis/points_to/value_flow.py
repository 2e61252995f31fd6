"""Questions about which value comes from which, where one node stands for all their objects."""

from collections.abc import Iterable, Iterator, Sequence

from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.flow_graph import Junction, Segment
from xdsl_escape.analysis.graphs import bits, post_order, union
from xdsl_escape.analysis.points_to.function import FunctionFlows, Store
from xdsl_escape.analysis.points_to.sets import ObjectSet
from xdsl_escape.analysis.points_to.solver import Variable
from xdsl_escape.semantics.control import RunsRegions
from xdsl_escape.semantics.vocabulary import Allocates, Writes


def kept_from_last_trip(
    flows: FunctionFlows, header: Junction, body: Sequence[Segment], sent_round: Iterable[SSAValue]
) -> ObjectSet:
    """What the loop may store, or send round again, of all that its header's values lead to."""
    old = _derived_within_trip(flows, header, body)
    kept = [flows.nodes_of(value) for value in sent_round if flows.variables.get(value) in old]
    ops = (op for segment in body for op in segment.ops if op in flows.stores)
    kept += (store.values for op in ops for store in _stores_of_old(flows, op, old))
    return union(kept)


def is_read_out_of(flows: FunctionFlows, links: ObjectSet, into: Iterable[SSAValue]) -> bool:
    """Whether a link that one of them holds may reach these values, or another object's cells."""
    goals, cells = {flows.variables.get(value) for value in into}, flows.solver.cells
    own = (cell for index in bits(links) for cell in cells[index].values() if cell.nodes & links)
    return any(
        reader in goals or (reader.container is not None and not links >> reader.container & 1)
        for reader in post_order(own, _successors)
    )


def stores_into_older(
    flows: FunctionFlows, ops: Iterable[Operation], newborn: Iterable[SSAValue]
) -> Iterator[Store]:
    """The stores of these ops, but for those into a newborn value or a callee's new object."""
    young = {flows.variables[value] for value in newborn}
    stores = (store for op in ops for store in flows.stores.get(op, ()))
    return (store for store in stores if not store.is_into_new and store.container not in young)


def comes_round(flows: FunctionFlows, names: Iterable[SSAValue]) -> bool:
    """Whether what a loop carries under these names may come to be carried under them again."""
    own = {flows.variables[name] for name in names}
    return not own.isdisjoint(post_order((to for one in own for to in one.edges), _successors))


def _successors(variable: Variable) -> Iterable[Variable]:
    return variable.edges


def _derived_within_trip(
    flows: FunctionFlows, header: Junction, body: Sequence[Segment]
) -> set[Variable]:
    variable = flows.variables.get
    leads: dict[Variable, list[Variable]] = {}

    def lead(source: Variable | None, target: Variable | None) -> None:
        if source is not None and target is not None:
            leads.setdefault(source, []).append(target)

    for segment in body:
        for edge in (edge for edge in segment.edges if edge.target is not header):
            for receiver in edge.target.receivers:
                for sent, received in zip(edge.sender.values, receiver.values, strict=False):
                    lead(variable(sent), variable(received))
        for op in segment.ops:
            results = [variable(result) for result in op.results]
            if op in flows.bindings:
                bound = (item for one in flows.bindings[op] for item in one.variables.items())
                for node, inner in (item for item in bound if item[0].position >= 0):
                    if inner is not (operand := variable(op.operands[node.position])):
                        lead(operand, inner)
                    for result in (result for result in results if result in inner.edges):
                        lead(inner, result)
            elif op not in flows.made and not isinstance(flows.graph.meanings[op], RunsRegions):
                for operand in op.operands:
                    for result in results:
                        lead(variable(operand), result)

    carried = (variable(value) for segment in header.segments for value in segment.parameters)
    return set(post_order(filter(None, carried), lambda one: leads.get(one, ())))


def _stores_of_old(flows: FunctionFlows, op: Operation, old: set[Variable]) -> Iterator[Store]:
    # Copies and unknown code store what they find in their operands, under names of their own.
    is_plain = op in flows.bindings or isinstance(flows.graph.meanings[op], Allocates | Writes)
    is_vague = op in flows.opaque or not is_plain
    all_are_old = is_vague and any(flows.variables.get(value) in old for value in op.operands)
    return (store for store in flows.stores[op] if all_are_old or store.value in old)
