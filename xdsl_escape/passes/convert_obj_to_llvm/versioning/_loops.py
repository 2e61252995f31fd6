"""Reads and redirects the edges of a lowered function, and picks its small loops."""

from collections.abc import Iterable, Sequence

from xdsl.dialects import llvm
from xdsl.ir import Block, SSAValue

from xdsl_escape.analysis.cfg.loops import Loop, LoopForest

Jump = tuple[Block, Sequence[SSAValue]]
"""The block that an edge leads to, and the values that it passes."""


def edges_from(block: Block) -> list[Jump]:
    match end := block.last_op:
        case llvm.BrOp():
            return [(end.successor, end.arguments)]
        case llvm.CondBrOp():
            return [(end.then_block, end.then_arguments), (end.else_block, end.else_arguments)]
        case _:
            return []


def entries_of(loop: Sequence[Block]) -> list[Block]:
    """Returns the blocks outside the loop that lead to its header, which is its first block."""
    inside = set(loop)
    return [block for block in loop[0].predecessors() if block not in inside]


def op_count(blocks: Iterable[Block]) -> int:
    return sum(len(block.ops) for block in blocks)


def redirect(sources: Iterable[Block], old: Block, new: Block) -> None:
    for source in sources:
        if (end := source.last_op) is not None and old in end.successors:
            end.successors = [new if target is old else target for target in end.successors]


def natural_loops(forest: LoopForest[Block], most_ops: int) -> list[Loop[Block]]:
    """Returns the natural loops that have at most so many ops, the smallest first."""
    sizes: dict[Loop[Block], int] = {}
    for loop in forest.loops:
        sizes[loop] = op_count(loop.own) + sum(sizes[inner] for inner in loop.inner)
    small = (loop for loop in forest.loops if loop.is_natural and sizes[loop] <= most_ops)
    return sorted(small, key=sizes.__getitem__)
