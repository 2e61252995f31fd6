"""Finds the `i1` arguments of a loop's header that can change one way only.

The proof is one step of an induction: assume a value at the header, propagate constants through a
trip, and see that every back edge that can still be taken passes the same value.

    ^loop(%flag):                       // Assume that %flag is false.
      %next = llvm.and %flag, %keep     // Then so is %next,
      llvm.br ^loop(%next)              // and the flag has settled for good.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from xdsl.dialects import llvm
from xdsl.dialects.builtin import i1
from xdsl.ir import Block, Operation, SSAValue

from xdsl_escape.analysis.cfg.loops import Loop
from xdsl_escape.passes.convert_obj_to_llvm.builder import constant_of
from xdsl_escape.passes.convert_obj_to_llvm.versioning._loops import Jump, edges_from

_MOST_CANDIDATES = 32
"""Each candidate costs two walks of the loop."""

_DEFINED = (llvm.ConstantOp, llvm.ICmpOp, llvm.FCmpOp, llvm.AndOp, llvm.OrOp, llvm.XOrOp)
"""These ops give poison only if they are given it, which is rare enough to leave to a `freeze`."""


@dataclass(frozen=True)
class Flag:
    index: int
    """Its position among the arguments of the header."""
    settled: bool
    """The value that it keeps once it has it."""


def one_way_flags(loop: Loop[Block], undefined: Collection[SSAValue]) -> list[Flag]:
    """Returns the flags that decide a branch once they have settled, the most branches first."""
    candidates = [arg for arg in loop.header.args if arg.type == i1 and arg not in undefined]
    decided_anyway = _Trip(loop, {}).decided_branches()
    gains: dict[Flag, int] = {}
    for argument in candidates[:_MOST_CANDIDATES]:
        trips = {value: _Trip(loop, {argument: value}) for value in (False, True)}
        # A value that always ends the loop passes nothing, and so needs no version.
        kept = [value for value, trip in trips.items() if trip.passes(argument.index) == {value}]
        # If both are kept the flag is invariant, and LLVM can lift its tests.
        if len(kept) == 1 and (gain := trips[kept[0]].decided_branches() - decided_anyway) > 0:
            gains[Flag(argument.index, kept[0])] = gain
    return sorted(gains, key=lambda flag: -gains[flag])


def ending_flag(
    loop: Loop[Block], start: Sequence[SSAValue], undefined: Collection[SSAValue]
) -> Flag | None:
    """Returns a flag that stands for a `break`: it starts as a constant, and exits if it flips."""
    flags = [
        Flag(argument.index, not constant_of(value))
        for argument, value in zip(loop.header.args, start, strict=True)
        if argument.type == i1 and argument not in undefined and constant_of(value) is not None
    ]
    for flag in flags[:_MOST_CANDIDATES]:
        if not _Trip(loop, {loop.header.args[flag.index]: flag.settled}).passes(flag.index):
            return flag
    return None


def maybe_undefined(blocks: Sequence[Block]) -> set[SSAValue]:
    """Returns the `i1` values that it is not safe to add a branch on.

    A program may carry an undefined flag round a loop that does not get as far as testing it. One
    can come from `undef`, from memory or from another function.
    """
    moves_to = defaultdict[SSAValue, list[SSAValue]](list)
    pending: list[SSAValue] = list(blocks[0].args)
    for block in blocks:
        for op in block.ops:
            if isinstance(op, llvm.SelectOp):
                for arm in op.operands[1:]:
                    moves_to[arm] += op.results
            elif not isinstance(op, _DEFINED):
                pending += op.results
        for target, values in edges_from(block):
            for value, argument in zip(values, target.args, strict=True):
                moves_to[value].append(argument)

    undefined: set[SSAValue] = set()
    while pending:
        if (value := pending.pop()).type == i1 and value not in undefined:
            undefined.add(value)
            pending += moves_to[value]
    return undefined


class _Trip:
    """Finds what is constant on one trip of a loop, given some arguments of its header.

    Blocks only become reachable, and a value only goes from unseen to a constant to None, which
    means that it varies. So a block is visited again only when one of its operands has moved down.
    """

    def __init__(self, loop: Loop[Block], assumed: Mapping[SSAValue, bool]):
        self._header = loop.header
        self._inner = set(loop.nodes[1:])
        self._known: dict[SSAValue, bool | None] = dict(assumed)
        self._reached = {loop.header: None}
        self._pending = {loop.header: None}
        while self._pending:
            self._visit(self._pending.popitem()[0])

    def passes(self, index: int) -> set[bool | None]:
        """Returns what the back edges give to that argument of the header."""
        return {
            self._value(values[index])
            for block in self._reached
            for target, values in self._open_edges(block)
            if target is self._header
        }

    def decided_branches(self) -> int:
        return sum(len(self._open_edges(block)) < len(edges_from(block)) for block in self._reached)

    def _visit(self, block: Block) -> None:
        for op in block.ops:
            if len(op.results) == 1 and op.results[0].type == i1:
                self._meet(op.results[0], self._evaluate(op))
        for target, values in self._open_edges(block):
            if target not in self._inner:
                continue
            for argument, value in zip(target.args, values, strict=True):
                if argument.type == i1:
                    self._meet(argument, self._value(value))
            if target not in self._reached:
                self._reached[target] = self._pending[target] = None

    def _meet(self, value: SSAValue, constant: bool | None) -> None:
        if self._known.setdefault(value, constant) in (None, constant):
            return
        self._known[value] = None
        for use in value.uses:
            if (user := use.operation.parent) is not None and user in self._reached:
                self._pending[user] = None

    def _value(self, value: SSAValue) -> bool | None:
        constant = constant_of(value)
        return self._known.get(value) if constant is None else bool(constant)

    def _open_edges(self, block: Block) -> list[Jump]:
        edges, end = edges_from(block), block.last_op
        if isinstance(end, llvm.CondBrOp) and (condition := self._value(end.cond)) is not None:
            return edges[:1] if condition else edges[1:]
        return edges

    def _evaluate(self, op: Operation) -> bool | None:
        match op, [self._value(operand) for operand in op.operands]:
            case llvm.CallIntrinsicOp(), [value, _] if op.intrin.data == "llvm.expect.i1":
                return value
            case llvm.SelectOp(), [None, if_true, if_false]:
                return if_true if if_true == if_false else None
            case llvm.SelectOp(), [condition, if_true, if_false]:
                return if_true if condition else if_false
            case llvm.AndOp(), both:
                return False if False in both else None if None in both else True
            case llvm.OrOp(), both:
                return True if True in both else None if None in both else False
            case llvm.XOrOp(), [bool(lhs), bool(rhs)]:
                return lhs != rhs
            case _:
                return None
