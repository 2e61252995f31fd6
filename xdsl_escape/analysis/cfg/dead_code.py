"""Finds what nothing observable depends on: ops, whole region ops and loop-carried values.

    scf.for ... iter_args(%n = %c0) { scf.yield (%n + 1) }       dead, if its result is unused

Everything is assumed dead until an op with an effect needs it, so dead cycles go too. Of a dead
op that may fail, only the check is needed.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.transforms.dead_code_elimination import would_be_trivially_dead

from xdsl_escape.analysis.cfg.doubts import Doubts, find_doubts
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph, Junction
from xdsl_escape.semantics import requirements as r
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.control import RunsRegions, Yields
from xdsl_escape.support.graphs import post_order

_WITHOUT_EFFECT = (
    v.Aliases | v.Allocates | v.Clones | v.Compares | v.Computes | v.Inspects | v.Nothing | v.Reads
) | (v.NamesConstant | v.ReadsGlobal | v.Selects | v.Views | v.Checks | v.TakesAddress)

_Carried = tuple[Junction, int]
_Node = Operation | SSAValue | _Carried


@dataclass(frozen=True)
class DeadCode:
    ops: list[Operation]
    """The dead ops, outer ones first."""
    parameters: dict[Junction, set[int]]
    doubts: Doubts
    """The checks that some of the ops must leave."""

    def __bool__(self) -> bool:
        return bool(self.ops or self.parameters)


def find_dead_code(
    graph: FlowGraph, may_go: Callable[[Operation | SSAValue], bool] = lambda node: True
) -> DeadCode:
    """Returns the dead code among the ops and parameters that `may_go` accepts."""
    carried: dict[SSAValue, _Carried] = {
        value: (junction, position)
        for junction in graph.junctions
        for receiver in junction.receivers
        for position, value in enumerate(receiver.values)
    }
    sent = {edge: edge.sender.values for junction in graph.junctions for edge in junction.edges}
    yields = {edge.sender.op for edge in sent if isinstance(graph.meanings[edge.sender.op], Yields)}

    def goes_with_its_block(op: Operation) -> bool:
        return op in yields or isinstance(graph.meanings[op], v.MarksCold)

    def is_essential(op: Operation) -> bool:
        match graph.meanings[op]:
            case _ if goes_with_its_block(op):
                return False
            case _ if not may_go(op):
                return True
            case RunsRegions(may_hang=may_hang, side_exit=side_exit):
                return may_hang or side_exit
            case None | v.Touches() if not op.regions:
                return not would_be_trivially_dead(op)
            case meaning:
                return not isinstance(meaning, _WITHOUT_EFFECT)

    def around(op: Operation) -> list[Operation]:
        parent = op.parent_op()
        return [parent] if parent is not None and parent in graph.meanings else []

    def needs(node: _Node) -> list[_Node]:
        if isinstance(node, tuple):
            junction, position = node
            values = [sent[edge][position] for edge in junction.edges if sent[edge]]
            return [*values] if junction.owner is None else [*values, junction.owner]
        if isinstance(node, SSAValue):
            if node in carried:
                return [carried[node]]
            return [node.op] if isinstance(node, OpResult) and node.op in graph.meanings else []
        inner = (block.last_op for region in node.regions for block in region.blocks)
        return [*graph.uses(node), *around(node), *(op for op in inner if op and op in yields)]

    fixed = [at for value, at in carried.items() if at[0].opaque or not may_go(value)]
    live = set(post_order([*filter(is_essential, graph.meanings), *fixed], needs))

    doubts = find_doubts(graph, (op for op in graph.meanings if op not in live))
    wanted: list[_Node] = []
    for op, unproved in doubts.items():
        is_own_check = _is_own_check(graph.meanings[op], unproved)
        wanted += [op] if is_own_check else [*around(op), *_inputs(unproved)]
    live.update(post_order(wanted, lambda node: () if node in live else needs(node)))

    parameters: dict[Junction, set[int]] = {}
    for junction, position in carried.values():
        if (junction, position) not in live:
            parameters.setdefault(junction, set()).add(position)
    ops = [op for op in graph.meanings if op not in live and not goes_with_its_block(op)]
    return DeadCode(ops, parameters, {op: left for op, left in doubts.items() if op not in live})


def _is_own_check(meaning: v.Meaning | None, unproved: Sequence[r.Requirement]) -> bool:
    """Returns whether nothing cheaper could stand for the op, which then stays."""
    if isinstance(meaning, v.Checks):
        return isinstance(unproved[-1], r.IsA) or not meaning.tests_class
    return isinstance(unproved[-1], r.Divides)


def _inputs(unproved: Sequence[r.Requirement]) -> Iterator[SSAValue]:
    for need in unproved:
        match need:
            case r.InRange(array, index):
                length = r.evident_length(array)
                yield index
                if not isinstance(length, int):
                    yield array if length is None else length
            case r.OfObject(value) | r.NotNegative(value):
                yield value
            case _:
                pass
