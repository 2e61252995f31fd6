"""Finds the functions that LLVM cannot optimise in any useful time."""

from xdsl.ir import Block, Region

from xdsl_escape.support.graphs import Dominators, block_successors, post_order

_MOST_NESTED_LOOPS = 64
"""At -O3 its time grows steeply with the depth: a nest of 100 empty loops takes seconds."""


def has_too_deep_a_nest(body: Region) -> bool:
    """Only natural loops count, as in LLVM."""
    order = post_order([body.blocks[0]], block_successors)
    position = {block: index for index, block in enumerate(order)}
    sources = {block: [p for p in block.predecessors() if p in position] for block in order}
    headers = [b for b in order if any(position[p] <= position[b] for p in sources[b])]
    if len(headers) <= _MOST_NESTED_LOOPS:
        return False

    # Inner loops come first, and from then on each is known by its header alone.
    dominators = Dominators(order[-1], block_successors)
    enclosing: dict[Block, Block] = {}
    heights: dict[Block, int] = {}
    for header in headers:
        pending = [block for block in sources[header] if dominators.dominates(header, block)]
        heights[header] = 1 if pending else 0
        while pending:
            block = pending.pop()
            while block in enclosing:
                block = enclosing[block]
            if block is not header:
                enclosing[block] = header
                heights[header] = max(heights[header], heights.get(block, 0) + 1)
                pending += sources[block]
        if heights[header] > _MOST_NESTED_LOOPS:
            return True
    return False
