"""Finds the rest of a trip after the edge on which a flag flips.

    ^escape: br ^join(%false)
    ^stay:   br ^join(%virtual)
    ^join(%next): ... tests of %next ...

Even where `%virtual` is a constant, `%next` is not. With a copy of `^join` and what follows it for
`^escape` alone, it is a constant in both, and the escape is no longer part of the loop.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Block, SSAValue

from xdsl_escape.passes.convert_obj_to_llvm.builder import constant_of
from xdsl_escape.passes.convert_obj_to_llvm.versioning._flags import Flag
from xdsl_escape.passes.convert_obj_to_llvm.versioning._loops import edges_from
from xdsl_escape.support.graphs import block_successors, post_order

_MOST_FLIPS = 4
"""Each costs a walk of the loop, and a copy of up to all of it."""


@dataclass(frozen=True)
class Tail:
    flag: Flag
    source: Block
    blocks: Sequence[Block]
    """The target of the edge from `source` first, and then all that it reaches within the trip."""


def tails_of(blocks: Sequence[Block], flag: Flag) -> list[Tail]:
    """The blocks are those of a loop, the header first."""
    if len(flips := _flips(blocks, flag)) > _MOST_FLIPS:
        return []
    inner = set(blocks[1:])
    tails: list[Tail] = []
    for source, target in flips:
        rest = post_order([target], lambda at: (to for to in block_successors(at) if to in inner))
        # Otherwise the edge is in an inner loop, and a value could be defined on both sides of it.
        if source not in rest:
            tails.append(Tail(flag, source, rest[::-1]))
    return tails


def _flips(blocks: Sequence[Block], flag: Flag) -> list[tuple[Block, Block]]:
    """The edges within a trip that give the settled value to what becomes the next flag."""
    header, inner = blocks[0], set(blocks[1:])
    incoming = defaultdict[SSAValue, list[tuple[Block, SSAValue]]](list)
    for block in blocks:
        for target, values in edges_from(block):
            for argument, value in zip(target.args, values, strict=True):
                incoming[argument].append((block, value))

    roots: list[SSAValue] = [header.args[flag.index]]
    carriers = post_order(roots, lambda carrier: (value for _, value in incoming[carrier]))
    flips = {
        (source, target): None
        for carrier in carriers
        if isinstance(target := carrier.owner, Block) and target in inner
        for source, value in incoming[carrier]
        if (constant := constant_of(value)) is not None and bool(constant) == flag.settled
    }
    return list(flips)
