"""Edits that several passes make."""

from collections.abc import Collection, Iterable, Mapping

from xdsl.ir import Operation

from xdsl_escape.analysis.flow_graph import FlowGraph, Junction


def erase_unreachable_blocks(graph: FlowGraph) -> None:
    for block in graph.unreachable:
        assert block.parent is not None
        block.parent.detach_block(block).drop_all_references()


def erase(ops: Iterable[Operation], parameters: Mapping[Junction, Collection[int]]) -> None:
    """Erase ops, outer ones first, and parameters. They may use each other, in cycles too."""
    for junction, positions in parameters.items():
        for edge in junction.edges if positions else ():
            values = enumerate(edge.sender.values)
            edge.sender.send([value for position, value in values if position not in positions])
    for op in ops:
        if op.parent is not None:
            op.detach()
            op.drop_all_references()
    for junction, positions in parameters.items():
        for receiver in junction.receivers if positions else ():
            receiver.drop(positions)
