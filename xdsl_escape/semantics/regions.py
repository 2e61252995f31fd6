"""Models of the usual kinds of region op, for any dialect. An op that does not fit gets None."""

from collections.abc import Sequence

from xdsl.dialects.builtin import DenseArrayBase, IntegerType, i32
from xdsl.ir import Operation, Region, SSAValue
from xdsl.irdl import AttrSizedOperandSegments
from xdsl.utils.hints import isa

from xdsl_escape.semantics.control import Gate, Receiver, RunsRegions, Trailing, Yields
from xdsl_escape.semantics.registry import describe


class _LastSegment(Trailing):
    """The entry edge of a loop, whose op may keep a count of its last operands."""

    def send(self, values: Sequence[SSAValue]) -> None:
        super().send(values)
        for store in (self.op.properties, self.op.attributes):
            sizes = store.get(name := AttrSizedOperandSegments.attribute_name)
            if isa(sizes, DenseArrayBase[IntegerType]):
                store[name] = DenseArrayBase.from_list(i32, [*sizes.get_values()[:-1], len(values)])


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
