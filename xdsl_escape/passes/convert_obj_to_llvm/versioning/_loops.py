"""The natural loops of a lowered function. A cycle with several ways in is not one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from xdsl.dialects import llvm
from xdsl.ir import Block, SSAValue

from xdsl_escape.support.graphs import Dominators, block_successors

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


def redirect(sources: Iterable[Block], old: Block, new: Block) -> None:
    for source in sources:
        if (end := source.last_op) is not None and old in end.successors:
            end.successors = [new if target is old else target for target in end.successors]


def headers_of(order: Sequence[Block]) -> list[Block]:
    """The blocks that a backward edge leads to."""
    position = {block: index for index, block in enumerate(order)}
    return [
        block
        for block in order
        if any(position[source] >= position[block] for source in block.predecessors())
    ]


def natural_loops(order: Sequence[Block], headers: Sequence[Block], most_ops: int) -> list[Loop]:
    """The loops of these headers that have at most so many ops, inner ones first."""
    if not headers:
        return []

    position = {block: index for index, block in enumerate(order)}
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
