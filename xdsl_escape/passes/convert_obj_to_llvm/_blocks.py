"""What lowering needs to know about the graph of a function's blocks."""

from collections.abc import Mapping, Sequence

from xdsl.dialects import cf
from xdsl.ir import Block, Region

from xdsl_escape.dialects import obj
from xdsl_escape.support.graphs import block_successors, post_order


class BlockGraph:
    def __init__(self, body: Region):
        self.order = post_order([body.blocks[0]], block_successors)[::-1]
        """The reachable blocks, each after those that dominate it."""
        self.position = {block: index for index, block in enumerate(self.order)}
        self.repeating = _repeating(self.order, self.position)
        """Every block that is on a cycle, and perhaps others."""
        self.cold = _cold(self.order)


def _repeating(order: Sequence[Block], position: Mapping[Block, int]) -> set[Block]:
    """A cycle has to get back past each of its blocks, so a backward edge spans each."""
    repeating: set[Block] = set()
    earliest_target = len(order)
    for block in reversed(order):
        earliest_target = min([earliest_target, *(position[to] for to in block_successors(block))])
        if earliest_target <= position[block]:
            repeating.add(block)
    return repeating


def _cold(order: Sequence[Block]) -> set[Block]:
    cold: set[Block] = set()
    for block in reversed(order):
        leads_to_cold = isinstance(end := block.last_op, cf.BranchOp) and end.successor in cold
        if leads_to_cold or any(isinstance(op, obj.ColdOp) for op in block.ops):
            cold.add(block)
    return cold
