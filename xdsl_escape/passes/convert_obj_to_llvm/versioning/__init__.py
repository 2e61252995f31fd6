"""Reshapes the loops of a lowered function where LLVM would not, and keeps their meaning.

Chiefly, it gives a loop a version for each state of its one-way flags, such as an object's tag:

    ^loop(%virtual):                   ^loop:                     // %virtual is true
      ... tests of %virtual ...          ...
      br ^loop(%next)            =>      cond_br %next, ^loop, ^settled
                                       ^settled:                  // %virtual is false
                                         ...
                                         br ^settled

LLVM unswitches a loop only on a flag that never changes. In each version it is a constant, so the
tests fold, their cold hints go with them, and a real object's fields can stay in registers.

By now no op has a region, and each stack object is a slot in the entry block that all copies share.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import i1
from xdsl.ir import Block, Region

from xdsl_escape.analysis.cfg.loops import LoopForest
from xdsl_escape.passes.convert_obj_to_llvm.versioning._flags import maybe_undefined, one_way_flags
from xdsl_escape.passes.convert_obj_to_llvm.versioning._loops import natural_loops, op_count
from xdsl_escape.passes.convert_obj_to_llvm.versioning._peeling import peel_loops
from xdsl_escape.passes.convert_obj_to_llvm.versioning._resuming import merge_resuming_loops
from xdsl_escape.passes.convert_obj_to_llvm.versioning.copies import can_copy, version

__all__ = ["version_loops"]

_MOST_FLAGS = 3
"""Each flag doubles the versions of its loop."""

_MOST_OPS = 4000
"""The most ops in all the versions of a loop. A function may grow by this, plus its own size."""


def version_loops(body: Region) -> None:
    forest = LoopForest.of_blocks(body)
    for step in (merge_resuming_loops, _version_on_flags, peel_loops):
        if step(body, forest):
            forest = LoopForest.of_blocks(body)
            _keep_in_order(body, forest.order)


def _version_on_flags(body: Region, forest: LoopForest[Block]) -> bool:
    """Versions the smallest loops first, and returns whether there were any."""
    small = natural_loops(forest, _MOST_OPS // 2)
    loops = [loop for loop in small if i1 in loop.header.arg_types and can_copy(loop.nodes)]
    if not loops:
        return False
    # A version keeps the meaning of its loop, so what is proved here outlasts the edits.
    undefined = maybe_undefined(forest.order)
    plan = [(loop, one_way_flags(loop, undefined)[:_MOST_FLAGS]) for loop in loops]

    added: dict[Block, list[Block]] = {}
    budget = _MOST_OPS + op_count(forest.order)
    for loop, flags in plan:
        blocks = [*loop.nodes, *(new for header in loop.nodes for new in added.get(header, ()))]
        size = op_count(blocks)
        while flags and size * (2 ** len(flags) - 1) > min(budget, _MOST_OPS - size):
            flags.pop()
        added[loop.header] = version(body, blocks, flags)
        budget -= op_count(added[loop.header])
    return any(added.values())


def _keep_in_order(body: Region, order: Sequence[Block]) -> None:
    """Drops all other blocks, and lists definitions before uses, as `-t llvm` needs."""
    kept = set(order)
    for block in list(body.blocks):
        body.detach_block(block)
        if block not in kept:
            block.drop_all_references()
    body.add_block(order)
