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

The inner loop must use nothing that the outer changes, and the outer must make no call of its own.
Otherwise the one loop would repeat on every trip what LLVM could have hoisted out of the inner:

    ^take(%at, %sum): br ^skip(%at)
    ^skip(%at):       %mask = llvm.mul %sum, %sum      // invariant only while the loops are two
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import llvm
from xdsl.dialects.builtin import i1
from xdsl.ir import Block, Region, SSAValue
from xdsl.rewriter import Rewriter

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
    entries_of,
    natural_loops,
    redirect,
)
from xdsl_escape.passes.convert_obj_to_llvm.versioning.copies import can_copy, version

_MOST_OPS = 500
"""In a larger nest, the cost of starting the inner loop does not show."""


@dataclass(frozen=True)
class _Nest:
    outer: Loop[Block]
    inner: Loop[Block]
    entry: Block
    """The one block outside the inner loop that leads to it."""

    @property
    def start(self) -> Sequence[SSAValue]:
        """What the inner loop starts with: constant flags, and arguments of the outer header."""
        return edges_from(self.entry)[0][1]


def merge_resuming_loops(body: Region, forest: LoopForest[Block]) -> bool:
    """Merges nests of which no two have a block in common, and returns whether there were any."""
    nests: list[_Nest] = []
    taken: set[Block] = set()
    for outer in natural_loops(forest, _MOST_OPS):
        if taken.isdisjoint(outer.nodes) and (nest := _nest_of(outer)) and _resumes(nest):
            nests.append(nest)
            taken.update(outer.nodes)
    if not nests:
        return False
    undefined = maybe_undefined(forest.order)
    plan = [
        (nest, ending_flag(nest.inner, nest.start, undefined))
        for nest in nests
        # The outer loop would reset such a flag, which would then no longer be one-way.
        if all(
            constant_of(nest.start[flag.index]) is None
            for flag in one_way_flags(nest.inner, undefined)
        )
    ]
    for nest, flag in plan:
        _merge(body, nest, flag)
    return bool(plan)


def _nest_of(outer: Loop[Block]) -> _Nest | None:
    """Returns the loop with its inner loop, if each trip does nothing before it gets there."""
    inner = {loop.header: loop for loop in outer.inner if loop.is_natural}
    block = outer.header
    while isinstance(end := block.last_op, llvm.BrOp):
        if not all(op is end or isinstance(op, llvm.ConstantOp | llvm.ZeroOp) for op in block.ops):
            return None
        if end.successor in inner:
            return _Nest(outer, inner[end.successor], block)
        block = end.successor
        if block.args or not block.has_one_use():
            return None
    return None


def _resumes(nest: _Nest) -> bool:
    inner, carried = set(nest.inner.nodes), nest.outer.header.args
    own_ops = (op for block in nest.outer.nodes if block not in inner for op in block.ops)
    counters = [value for value in nest.start if value.type != i1 or constant_of(value) is None]
    return (
        entries_of(nest.inner.nodes) == [nest.entry]
        and bool(counters)
        and all(value in carried for value in counters)
        and not any(use.operation.parent in inner for value in carried for use in value.uses)
        and not any(isinstance(op, llvm.CallOp) for op in own_ops)
        and can_copy(nest.inner.nodes)
    )


def _merge(body: Region, nest: _Nest, ending: Flag | None) -> None:
    """Makes one loop of the nest. A `break` is versioned first, or that loop would carry it."""
    outer, header = nest.outer.header, nest.inner.header
    outer_entries = entries_of(nest.outer.nodes)
    version(body, nest.inner.nodes, [] if ending is None else [ending])
    outer_ends = [block for block in outer.predecessors() if block not in outer_entries]
    inner_ends = [block for block in header.predecessors() if block is not nest.entry]
    start, go_on = list(nest.start), Block(arg_types=header.arg_types)

    carried: list[SSAValue] = []
    for argument in outer.args:
        carried.append(header.insert_arg(argument.type, len(header.args)))
        carried[-1].name_hint = argument.name_hint
        argument.replace_all_uses_with(carried[-1])
    assert nest.entry.last_op is not None
    Rewriter.replace_op(nest.entry.last_op, llvm.BrOp(header, *start, *outer.args))

    latch = Block(arg_types=header.arg_types)
    latch.add_op(llvm.BrOp(header, *latch.args))
    go_on.add_op(llvm.BrOp(latch, *go_on.args, *carried))
    restart = Block(arg_types=outer.arg_types)
    fresh = dict[SSAValue, SSAValue](zip(outer.args, restart.args, strict=True))
    restart.add_op(llvm.BrOp(latch, *(fresh.get(value, value) for value in start), *restart.args))
    redirect(inner_ends, header, go_on)
    redirect(outer_ends, outer, restart)
    body.add_block([go_on, restart, latch])
