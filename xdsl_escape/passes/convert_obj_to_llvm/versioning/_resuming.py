"""Makes one loop of two, where each trip of the outer starts by resuming the inner.

    ^take(%at, %sum):                      ^skip(%at, %sum):
      br ^skip(%at)                          ...
    ^skip(%at):                    =>        cond_br %wanted, ^use, ^again(%next, %sum)
      ...                                  ^use:
      cond_br %wanted, ^use, ^skip(%next)    br ^again(%next, %more)
    ^use:                                  ^again(%at, %sum):
      br ^take(%next, %more)                 br ^skip(%at, %sum)

A filtering iterator leaves this once it is inlined. LLVM would prepare the inner loop anew on each
trip, and know the length of neither. It splits a loop with two back edges, so the result has one.

The inner loop must use nothing that the outer changes, and the outer must make no call of its own,
so that nothing which LLVM could lift out of the inner loop is left in it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import llvm
from xdsl.dialects.builtin import i1
from xdsl.ir import Block, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.cfg.loops import Loop, LoopForest
from xdsl_escape.passes.convert_obj_to_llvm.builder import constant_of
from xdsl_escape.passes.convert_obj_to_llvm.versioning._loops import (
    edges_from,
    natural_loops,
    redirect,
)

_MOST_OPS = 500
"""In a larger nest, the cost of starting the inner loop does not show."""


@dataclass(frozen=True)
class Nest:
    outer: Loop[Block]
    inner: Loop[Block]
    entry: Block
    """The one block outside the inner loop that leads to it."""

    @property
    def start(self) -> Sequence[SSAValue]:
        """What the inner loop starts with: constant flags, and arguments of the outer header."""
        return edges_from(self.entry)[0][1]


def resuming_nests(forest: LoopForest[Block]) -> list[Nest]:
    """No two have a block in common."""

    nests: list[Nest] = []
    taken: set[Block] = set()
    for outer in natural_loops(forest, _MOST_OPS):
        inner = {loop.header: loop for loop in outer.inner if loop.is_natural}
        entry = _last_idle_block(outer.header, set(inner))
        if entry is None or not taken.isdisjoint(outer.nodes):
            continue
        if _resumes(nest := Nest(outer, inner[edges_from(entry)[0][0]], entry)):
            nests.append(nest)
            taken.update(outer.nodes)
    return nests


def _last_idle_block(block: Block, headers: set[Block]) -> Block | None:
    """If a trip does nothing before it reaches a header, the block that leads there."""
    while isinstance(end := block.last_op, llvm.BrOp):
        if not all(op is end or isinstance(op, llvm.ConstantOp | llvm.ZeroOp) for op in block.ops):
            return None
        if end.successor in headers:
            return block
        block = end.successor
        if block.args or not block.has_one_use():
            return None
    return None


def _resumes(nest: Nest) -> bool:
    inner, carried = set(nest.inner.nodes), nest.outer.header.args
    entries = [block for block in nest.inner.header.predecessors() if block not in inner]
    own_ops = (op for block in nest.outer.nodes if block not in inner for op in block.ops)
    counters = [value for value in nest.start if value.type != i1 or constant_of(value) is None]
    return (
        entries == [nest.entry]
        and bool(counters)
        and all(value in carried for value in counters)
        and not any(use.operation.parent in inner for value in carried for use in value.uses)
        and not any(isinstance(op, llvm.CallOp) for op in own_ops)
    )


def merge(nest: Nest, outer_ends: Sequence[Block]) -> list[Block]:
    """`outer_ends` are the blocks that end a trip of the outer loop. It gives the new blocks."""
    outer, header, start = nest.outer.header, nest.inner.header, list(nest.start)
    inner_ends = [block for block in header.predecessors() if block is not nest.entry]
    inner_types = header.arg_types

    carried: list[SSAValue] = []
    for argument in outer.args:
        carried.append(header.insert_arg(argument.type, len(header.args)))
        carried[-1].name_hint = argument.name_hint
        argument.replace_all_uses_with(carried[-1])
    assert nest.entry.last_op is not None
    Rewriter.replace_op(nest.entry.last_op, llvm.BrOp(header, *start, *outer.args))

    latch = Block(arg_types=header.arg_types)
    latch.add_op(llvm.BrOp(header, *latch.args))
    go_on = Block(arg_types=inner_types)
    go_on.add_op(llvm.BrOp(latch, *go_on.args, *carried))
    restart = Block(arg_types=outer.arg_types)
    fresh = dict[SSAValue, SSAValue](zip(outer.args, restart.args, strict=True))
    restart.add_op(llvm.BrOp(latch, *(fresh.get(value, value) for value in start), *restart.args))
    redirect(inner_ends, header, go_on)
    redirect(outer_ends, outer, restart)
    return [go_on, restart, latch]
