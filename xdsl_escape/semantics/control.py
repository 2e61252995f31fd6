"""Control flow, for blocks and regions alike: who sends values, who names them, how to add more.

    %r = scf.for %i = ... iter_args(%x = %first) { scf.yield %next }

is one gate with two senders, `%first` and `%next`, and two receivers, `%x` and `%r`. To carry
one more value round that loop, each of the four grows by one.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from xdsl.dialects import cf
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue, SSAValues
from xdsl.rewriter import InsertPoint

from xdsl_escape.semantics.vocabulary import Meaning


class Sender(ABC):
    """The operands that an op forwards along one of its edges."""

    def __init__(self, op: Operation):
        self.op = op

    @abstractmethod
    def span(self) -> range:
        """Returns the positions of the forwarded values among the op's operands."""

    @property
    def values(self) -> Sequence[SSAValue]:
        span = self.span()
        return self.op.operands[span.start : span.stop] if span else ()

    def send(self, values: Sequence[SSAValue]) -> None:
        """Makes the edge forward these values in place of its own."""
        span, operands = self.span(), self.op.operands
        self.op.operands = (*operands[: span.start], *values, *operands[span.stop :])

    def open(self) -> InsertPoint:
        """Returns a place for code that runs on this edge alone. It may add a block or an op."""
        return InsertPoint.before(self.op)


class Trailing(Sender):
    """An op with a single edge, which forwards all its operands from `start` on."""

    def __init__(self, op: Operation, start: int = 0):
        super().__init__(op)
        self.start = start

    def span(self) -> range:
        return range(self.start, len(self.op.operands))

    @property
    def values(self) -> Sequence[SSAValue]:
        return tuple(iter(self.op.operands))[self.start :]


class Successor(Sender, ABC):
    """One of several edges of a terminator. Opening it puts a block of its own on the edge."""

    def __init__(self, op: Operation, index: int):
        super().__init__(op)
        self.index = index
        self._detour: Trailing | None = None

    @abstractmethod
    def resize(self, count: int) -> None:
        """Records in the op's properties that this edge now forwards `count` operands."""

    @property
    def values(self) -> Sequence[SSAValue]:
        return super().values if self._detour is None else self._detour.values

    def send(self, values: Sequence[SSAValue]) -> None:
        if self._detour is not None:
            self._detour.send(values)
        else:
            super().send(values)
            self.resize(len(values))

    def open(self) -> InsertPoint:
        if self._detour is None:
            values = self.values
            self.send(())
            self._divert(Block(), values)
        assert self._detour is not None
        return self._detour.open()

    def _divert(self, block: Block, values: Sequence[SSAValue]) -> None:
        branch = cf.BranchOp(self.op.successors[self.index], *values)
        branch.location = self.op.location
        block.add_op(branch)
        source = self.op.parent
        assert source is not None
        assert source.parent is not None
        source.parent.insert_block_after(block, source)
        self.op.successors[self.index] = block
        self._detour = Trailing(branch)


class OpaqueSuccessor(Successor):
    """An edge of a terminator with no model. What it forwards shows only once it is opened."""

    def span(self) -> range:
        return range(0)

    def resize(self, count: int) -> None:
        raise AssertionError("an opaque edge is opened before it is edited")

    def open(self) -> InsertPoint:
        if self._detour is None:
            block = Block(arg_types=self.op.successors[self.index].arg_types)
            self._divert(block, block.args)
        return super().open()


@dataclass(frozen=True)
class Receiver:
    """The arguments of a block from `start` on, or the results of an op."""

    owner: Block | Operation
    start: int = 0

    @property
    def values(self) -> Sequence[SSAValue]:
        if isinstance(self.owner, Block):
            return self.owner.args[self.start :]
        return self.owner.results

    def append(self, type: Attribute) -> SSAValue:
        owner = self.owner
        if isinstance(owner, Block):
            return owner.insert_arg(type, len(owner.args))
        result = OpResult(type, owner, len(owner.results))
        owner.results = SSAValues((*owner.results, result))
        return result

    def drop(self, positions: Collection[int]) -> None:
        """Removes the values at these positions, which nothing may use."""
        owner = self.owner
        if isinstance(owner, Block):
            for position in sorted(positions, reverse=True):
                owner.erase_arg(owner.args[self.start + position])
            return
        for position in positions:
            owner.results[position].erase()
        owner.results = SSAValues(r for r in owner.results if r.index not in positions)
        for index, result in enumerate(owner.results):
            result.index = index


@dataclass(frozen=True)
class Gate:
    """A point in a region op where edges meet. Control goes on to any one of its receivers."""

    receivers: Sequence[Receiver]
    yielded_by: Sequence[Region]
    entry: Sender | None = None
    """The edge from just before the op, if there is one."""


@dataclass(frozen=True)
class RunsRegions(Meaning):
    """An op whose regions run on this thread, as its gates say."""

    gates: Sequence[Gate]
    enters: Sequence[Region] = ()
    """The regions that the op may start in, forwarding nothing."""
    side_exit: bool = False
    """True if its regions are cold, and control passes straight on when it enters none."""
    may_hang: bool = False
    ends_stack_lives: bool = False
    """True if what its regions put on the stack may be dead once the op is over."""
    needs_a_result: bool = False
    """True if the op, left with no result, prints as text that does not parse."""
    always_loops: bool = False
    """True if the op is a loop that is known to run at least once."""
    only_path: Callable[[], Region | Sender | None] | None = None
    """A query for the one region that runs, once, or the edge that skips them all, if known."""


@dataclass(frozen=True)
class Branches(Meaning):
    """A terminator, with a sender for each successor."""

    senders: Sequence[Sender]
    only_path: Callable[[], int | None] | None = None
    """A query for the index of the successor that is always taken, if that is known."""


@dataclass(frozen=True)
class Yields(Meaning):
    """A terminator that goes to its region's gate."""

    sender: Sender


@dataclass(frozen=True)
class Exits(Meaning):
    """A terminator that goes to the results of an op around it, at any depth."""

    sender: Sender
    target: Operation


@dataclass(frozen=True)
class Defines(Meaning):
    """A function. Its region runs once for each call, and sees no value from outside."""
