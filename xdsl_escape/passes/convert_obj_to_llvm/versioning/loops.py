"""The natural loops of a lowered function. A cycle with several ways in is not one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from xdsl.dialects import llvm
from xdsl.dialects.builtin import i1
from xdsl.ir import Block, SSAValue

from xdsl_escape.analysis.graphs import Dominators, block_successors

Edge = tuple[Block, Sequence[SSAValue]]
"""Where a branch leads, and what it passes."""

_MOST_VISITS = 8
"""To each op, on average. A nest has each op in many loops, which would take quadratic time."""


@dataclass(frozen=True)
class Loop:
    blocks: Sequence[Block]
    """The header first, and each block after those that dominate it."""

    @property
    def header(self) -> Block:
        return self.blocks[0]


def edges_from(block: Block) -> list[Edge]:
    match end := block.last_op:
        case llvm.BrOp():
            return [(end.successor, end.arguments)]
        case llvm.CondBrOp():
            return [(end.then_block, end.then_arguments), (end.else_block, end.else_arguments)]
        case _:
            return []


def size_of(blocks: Iterable[Block]) -> int:
    return sum(len(block.ops) for block in blocks)


def flagged_loops(order: Sequence[Block], most_ops: int) -> list[Loop]:
    """The loops that carry an `i1` and have at most so many ops, inner ones first."""
    position = {block: index for index, block in enumerate(order)}
    headers = [
        block
        for block in order
        if i1 in block.arg_types
        and any(position[source] >= position[block] for source in block.predecessors())
    ]
    if not headers:
        return []

    dominators = Dominators(order[0], block_successors)
    sizes = {block: len(block.ops) for block in order}
    loops: list[Loop] = []
    allowance = _MOST_VISITS * sum(sizes.values())
    for header in reversed(headers):
        pending = [block for block in header.predecessors() if dominators.dominates(header, block)]
        if not pending:
            continue
        members, size = {header}, sizes[header]
        limit = min(most_ops, allowance)
        while pending and size <= limit:
            if (block := pending.pop()) not in members:
                members.add(block)
                size += sizes[block]
                pending += block.predecessors()
        allowance -= size
        if size <= limit:
            loops.append(Loop(sorted(members, key=position.__getitem__)))
    return sorted(loops, key=lambda loop: len(loop.blocks))
