"""Edits that several passes make."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from xdsl.dialects.builtin import i1
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph, Junction
from xdsl_escape.rewrite.builder import inserting_before
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.control import RunsRegions


def erase_unreachable_blocks(graph: FlowGraph) -> None:
    for block in graph.unreachable:
        assert block.parent is not None
        block.parent.detach_block(block).drop_all_references()


def replace_uses(replacements: Mapping[SSAValue, SSAValue]) -> None:
    """Replaces all at once, as otherwise an op with many operands is rebuilt for each."""
    for user in {use.operation: None for old in replacements for use in old.uses}:
        user.operands = [replacements.get(operand, operand) for operand in user.operands]
    for old, new in replacements.items():
        if new.name_hint is None:
            new.name_hint = old.name_hint


def give_results(op: Operation, values: Sequence[SSAValue]) -> None:
    """Erases the op. The values replace its results, and take their names if they have none."""
    for result, value in zip(op.results, values, strict=True):
        value.name_hint = value.name_hint or result.name_hint
    Rewriter.replace_op(op, [], values)


def split_after(op: Operation) -> Block:
    """Moves what follows the op to a new block, which has an argument for each of its results."""
    block = op.parent
    assert block is not None
    assert block.parent is not None
    # `Block.split_before` takes time in the number of blocks.
    block.parent.insert_block_after(rest := Block(arg_types=op.result_types), block)
    while (following := op.next_op) is not None:
        rest.add_op(block.detach_op(following))
    return rest


def replace(op: Operation, new: Operation) -> None:
    """Puts the new op in the place of the old, with its location and the names of its results."""
    new.location = op.location
    Rewriter.insert_op(new, InsertPoint.before(op))
    give_results(op, new.results)


def erase(ops: Iterable[Operation], parameters: Mapping[Junction, Collection[int]]) -> None:
    """Erases ops, outer ones first, and parameters. They may use each other, in cycles too."""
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
        if positions and not junction.parameters:
            _keep_printable(junction)


def _keep_printable(junction: Junction) -> None:
    op = junction.owner
    meaning = None if op is None or op.parent is None else describe(op)
    if op is not None and isinstance(meaning, RunsRegions) and meaning.needs_a_result:
        with inserting_before(op) as builder:
            for edge in junction.edges:
                edge.sender.send([builder.boolean(False)])
        for receiver in junction.receivers:
            receiver.append(i1).name_hint = "unused"
