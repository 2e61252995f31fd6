"""Gives a loop a version for each state of its one-way flags, such as the tag of an object.

    ^loop(%virtual):                   ^loop:                     // %virtual is true
      ... tests of %virtual ...          ...
      br ^loop(%next)            =>      cond_br %next, ^loop, ^settled
                                       ^settled:                  // %virtual is false
                                         ...
                                         br ^settled

LLVM lifts a test out of a loop only if the flag never changes. In each version it is a constant,
so the tests fold, their cold hints go with them, and a real object's fields can stay in registers.

This runs on a function that is already lowered. By then no op has a region, and each stack object
is a slot in the entry block, which all versions share.
"""

from collections.abc import Collection, Sequence

from xdsl.dialects import llvm
from xdsl.dialects.builtin import i1
from xdsl.ir import Block, Region, SSAValue

from xdsl_escape.analysis.cfg.loops import Loop, LoopForest
from xdsl_escape.passes.convert_obj_to_llvm.builder import constant_of
from xdsl_escape.passes.convert_obj_to_llvm.versioning._flags import (
    Flag,
    ending_flag,
    maybe_undefined,
    one_way_flags,
)
from xdsl_escape.passes.convert_obj_to_llvm.versioning._loops import (
    edges_from,
    natural_loops,
    redirect,
    size_of,
)
from xdsl_escape.passes.convert_obj_to_llvm.versioning._peeling import loops_to_peel
from xdsl_escape.passes.convert_obj_to_llvm.versioning._resuming import Nest, merge, resuming_nests
from xdsl_escape.passes.convert_obj_to_llvm.versioning._tails import Tail, tails_of
from xdsl_escape.passes.convert_obj_to_llvm.versioning.copies import Versioner
from xdsl_escape.support.graphs import Dominators, block_successors, post_order

__all__ = ["version_loops"]

_MOST_FLAGS = 3
"""Each one doubles the versions of its loop."""

_MOST_OPS = 4000
"""For all the versions of a loop. The copies in a function may add this much, plus its own size."""

# A copy of assembly would repeat its labels, and LLVM wants lifetime markers on the alloca itself.
_UNIQUE = (llvm.InlineAsmOp, llvm.AllocaOp)


def version_loops(body: Region) -> None:
    forest = LoopForest.of_blocks(body)
    if nests := resuming_nests(forest):
        _merge_nests(body, nests, maybe_undefined(forest.order))
        forest = LoopForest.of_blocks(body)
    _version_flags(body, forest)
    _peel(body)


def _version_flags(body: Region, forest: LoopForest[Block]) -> None:
    order, small = forest.order, natural_loops(forest, _MOST_OPS // 2)
    loops = [loop for loop in small if i1 in loop.header.arg_types and _can_copy(loop)]
    if not loops:
        return
    # A version keeps the meaning of its loop, so what is proved here outlasts the edits.
    undefined = maybe_undefined(order)
    plan = [(loop, one_way_flags(loop, undefined)[:_MOST_FLAGS]) for loop in loops]

    versioner = Versioner(body)
    budget = _MOST_OPS + size_of(order)
    for loop, flags in plan:
        blocks = versioner.current_blocks(loop)
        size = size_of(blocks)
        room = min(budget, _MOST_OPS - size)
        while flags and _growth(size, flags, ()) > room:
            flags.pop()
        tails = [tail for flag in flags for tail in tails_of(blocks, flag)]
        while tails and _growth(size, flags, tails) > room:
            tails.pop()
        if flags:
            budget -= _growth(size, flags, tails)
            versioner.version(blocks, flags, tails)

    if versioner.has_edited:
        _tidy(body)


def _peel(body: Region) -> None:
    if loops := [loop for loop in loops_to_peel(LoopForest.of_blocks(body)) if _can_copy(loop)]:
        versioner = Versioner(body)
        for loop in loops:
            versioner.peel(loop.nodes)
        _tidy(body)


def _merge_nests(body: Region, nests: Sequence[Nest], undefined: Collection[SSAValue]) -> None:
    """A flag that ends the inner loop gets its version first, or the one loop would carry it."""
    plan = [
        (nest, ending_flag(nest.inner, nest.start, undefined))
        for nest in nests
        # The outer loop would reset such a flag, which would then no longer be one-way.
        if _can_copy(nest.inner)
        and all(
            constant_of(nest.start[flag.index]) is None
            for flag in one_way_flags(nest.inner, undefined)
        )
    ]
    versioner = Versioner(body)
    for nest, flag in plan:
        if flag is not None:
            versioner.version(nest.inner.nodes, [flag], tails_of(nest.inner.nodes, flag))
            redirect([nest.entry], edges_from(nest.entry)[0][0], nest.inner.header)
    _tidy(body)
    dominators = Dominators(body.blocks[0], block_successors)
    for nest, _ in plan:
        header = nest.outer.header
        body.add_block(
            merge(nest, [end for end in header.predecessors() if dominators.dominates(header, end)])
        )
    _tidy(body)


def _tidy(body: Region) -> None:
    """Drops what tails have bypassed, and lists definitions before uses, as `-t llvm` needs."""
    order = _in_order(body)
    reachable = set(order)
    for block in list(body.blocks):
        body.detach_block(block)
        if block not in reachable:
            block.drop_all_references()
    body.add_block(order)


def _growth(size: int, flags: Sequence[Flag], tails: Sequence[Tail]) -> int:
    """A tail is copied for the half of the versions in which its flag has not settled."""
    versions = 1 << len(flags)
    return (versions - 1) * size + versions // 2 * sum(size_of(tail.blocks) for tail in tails)


def _in_order(body: Region) -> list[Block]:
    return post_order([body.blocks[0]], block_successors)[::-1]


def _can_copy(loop: Loop[Block]) -> bool:
    return not any(isinstance(op, _UNIQUE) for block in loop.nodes for op in block.ops)
