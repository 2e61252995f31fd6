"""Models of the usual kinds of region op, for any dialect. An op that does not fit gets None."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import DenseArrayBase, IntegerType, i32
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.irdl import AttrSizedOperandSegments
from xdsl.rewriter import InsertPoint
from xdsl.utils.hints import isa

from xdsl_escape.semantics.control import Gate, Receiver, RunsRegions, Sender, Trailing, Yields
from xdsl_escape.semantics.registry import describe


class _LastSegment(Trailing):
    """The entry edge of a loop, whose op may keep a count of its last operands."""

    def send(self, values: Sequence[SSAValue]) -> None:
        super().send(values)
        for store in (self.op.properties, self.op.attributes):
            sizes = store.get(name := AttrSizedOperandSegments.attribute_name)
            if isa(sizes, DenseArrayBase[IntegerType]):
                store[name] = DenseArrayBase.from_list(i32, [*sizes.get_values()[:-1], len(values)])


class _MissingElse(Sender):
    """The edge round a conditional with no else region. Using it makes the region."""

    def __init__(self, op: Operation, terminator: Callable[[], Operation]):
        super().__init__(op)
        self._terminator = terminator

    def span(self) -> range:
        return range(0)

    @property
    def values(self) -> Sequence[SSAValue]:
        return tuple(self._yield().operands) if self.op.regions[1].blocks else ()

    def send(self, values: Sequence[SSAValue]) -> None:
        if values or self.values:
            self._yield().operands = values

    def open(self) -> InsertPoint:
        return InsertPoint.before(self._yield())

    def _yield(self) -> Operation:
        region = self.op.regions[1]
        if not region.blocks:
            terminator = self._terminator()
            terminator.location = self.op.location
            region.add_block(Block([terminator]))
        assert region.block.last_op is not None
        return region.block.last_op


def conditional(
    op: Operation,
    terminator: Callable[[], Operation],
    outcome: Callable[[], int | None] = lambda: None,
) -> RunsRegions:
    """Describes an op with a then and an else region. `outcome` gives its condition, if known."""
    then, otherwise = op.regions
    arms = [region for region in op.regions if region.first_block]
    bypass = None if otherwise.first_block else _MissingElse(op, terminator)

    def only_path() -> Region | Sender | None:
        if (holds := outcome()) is None:
            return None
        return then if holds else bypass or otherwise

    return RunsRegions([Gate([Receiver(op)], arms, bypass)], arms, only_path=only_path)


def loop(op: Operation, operand: int, argument: int, *, may_hang: bool) -> RunsRegions | None:
    """Describes a loop of one block. The two positions are those of its first carried value."""
    if len(op.regions) != 1 or not _yields(body := op.regions[0]):
        return None
    gate = Gate([Receiver(body.block, argument), Receiver(op)], [body], _LastSegment(op, operand))
    return RunsRegions([gate], may_hang=may_hang)


def choice(op: Operation) -> RunsRegions | None:
    """Describes an op that runs exactly one of its regions, once, which yields the results."""
    if not op.regions or not all(map(_yields, op.regions)):
        return None
    return RunsRegions([Gate([Receiver(op)], op.regions)], op.regions)


def yielding(op: Operation) -> Yields:
    """Describes a terminator that yields all its operands."""
    return Yields(Trailing(op))


def _yields(region: Region) -> bool:
    block = region.first_block
    if block is None or block is not region.last_block or block.last_op is None:
        return False
    return isinstance(describe(block.last_op), Yields)
