"""Finds the buffers that a block is sure to allocate, and whose sizes are known before it runs.

^body:                                  Whoever is about to run the block can make %b for it,
  %n = memref.dim %given, %c0           with copies of the first two ops.
  %b = memref.alloc(%n)
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects import memref
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import is_side_effect_free

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.rewrite.builder import Builder
from xdsl_escape.semantics import known_integer
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.control import Exits, RunsRegions, Yields
from xdsl_escape.semantics.memref import holds_numbers, is_plain
from xdsl_escape.semantics.requirements import can_fail
from xdsl_escape.support.graphs import nested_ops, post_order

_QUIET = (v.Computes | v.Allocates | v.AccessesCell | v.Inspects | v.Aliases | v.Views) | (
    v.Selects | v.CopiesCells | Yields
)


class SureAllocation(NamedTuple):
    op: memref.AllocOp
    sizing: Sequence[Operation]
    """The ops of the block that give its sizes, in order."""

    def copy(self, builder: Builder, names: Mapping[SSAValue, SSAValue]) -> memref.AllocOp:
        """Emits the sizes and the allocation, where the block's inputs have these names."""
        values, location = dict(names), builder.location
        for op in self.sizing:
            builder.insert(op.clone(values))
        builder.location = self.op.location
        copy = builder.insert(self.op.clone(values))
        builder.location = location
        return copy


def sure_allocations(
    graph: FlowGraph, block: Block, is_given: Callable[[SSAValue], bool]
) -> Iterator[SureAllocation]:
    """`is_given` tells the values that are known before the block runs."""
    known: dict[Operation, list[Operation]] = {}
    has_been_quiet = True
    for op in block.ops:
        meaning = graph.meanings[op]
        inputs = [value.owner for value in op.operands if not is_given(value)]
        sources = [source for source in inputs if isinstance(source, Operation) and source in known]
        if len(sources) == len(inputs):
            if isinstance(meaning, v.Computes | v.Inspects) and not can_fail(op):
                known[op] = sources
            elif isinstance(op, memref.AllocOp) and meaning and _may_move(op, has_been_quiet):
                yield SureAllocation(op, post_order(sources, known.__getitem__))
        if may_leave(graph, op):
            return
        inner = filter(graph.meanings.__contains__, nested_ops(op))
        has_been_quiet &= all(_is_quiet(one, graph.meanings[one]) for one in inner)


def may_leave(graph: FlowGraph, op: Operation) -> bool:
    return any(isinstance(graph.meanings.get(one), v.Returns | Exits) for one in nested_ops(op))


def _may_move(op: memref.AllocOp, has_been_quiet: bool) -> bool:
    """A bad size is an error, which must not overtake a check or any output."""
    is_simple = holds_numbers(op.memref.type) and is_plain(op.memref.type)
    return is_simple and (has_been_quiet or all(map(_is_a_length, op.operands)))


def _is_a_length(size: SSAValue) -> bool:
    constant = known_integer(size)
    return isinstance(size.owner, memref.DimOp) if constant is None else constant >= 0


def _is_quiet(op: Operation, meaning: v.Meaning | None) -> bool:
    match meaning:
        case None:
            return is_side_effect_free(op)
        case v.Touches():
            return meaning.given_away is None
        case RunsRegions():
            return not meaning.may_hang
        case _:
            return isinstance(meaning, _QUIET) and not can_fail(op)
