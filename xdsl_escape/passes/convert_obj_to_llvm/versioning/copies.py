"""Makes the versions of a loop, and the tests that choose among them.

A version is entered at its header only, and hands over only to one with more flags settled, so each
is a natural loop of its own. A flag that has not settled is tested at the end of every trip.
"""

from collections.abc import Mapping, Sequence
from itertools import product

from xdsl.dialects import llvm
from xdsl.dialects.builtin import IntegerAttr, IntegerType, UnitAttr, i1, i64
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.cfg.loops import Loop
from xdsl_escape.passes.convert_obj_to_llvm.types import ptr
from xdsl_escape.passes.convert_obj_to_llvm.versioning._flags import Flag
from xdsl_escape.passes.convert_obj_to_llvm.versioning._loops import redirect
from xdsl_escape.passes.convert_obj_to_llvm.versioning._tails import Tail
from xdsl_escape.support.layout import WORD_BYTES

FREEZE = "obj_freeze"
"""The attribute of a branch that may go either way on poison. The dialect has no `freeze`."""

_State = tuple[bool, ...]
"""A value for each flag."""

_Pattern = tuple[bool | None, ...]
"""The same, with None for a flag that has yet to be tested."""


class Versioner:
    """Edits the loops of one function. An inner loop must come before the loops round it."""

    def __init__(self, body: Region):
        self._body = body
        self._added: dict[Block, list[Block]] = {}
        """The new blocks of each loop, by its header."""
        self._constants: dict[tuple[int, IntegerType], SSAValue] = {}

    @property
    def has_edited(self) -> bool:
        return bool(self._added)

    def current_blocks(self, loop: Loop[Block]) -> list[Block]:
        """With what the loops inside it have gained."""
        return [*loop.nodes, *(new for old in loop.nodes for new in self._added.get(old, ()))]

    def version(
        self, blocks: Sequence[Block], flags: Sequence[Flag], tails: Sequence[Tail]
    ) -> None:
        header, entries = blocks[0], self._prepare(blocks)

        first, *others = product(*((not flag.settled, flag.settled) for flag in flags))
        copies = {state: _copy(blocks) for state in others}
        versions = {first: dict(zip(blocks, blocks, strict=True)), **copies}
        choices = _Choices(flags, {state: twins[header] for state, twins in versions.items()})
        redirect(entries, header, choices.block((None,) * len(flags)))

        added = [twin for twins in copies.values() for twin in twins.values()]
        for state, twins in versions.items():
            start, values = twins[header], dict(zip(flags, state, strict=True))
            for flag, value in values.items():
                start.args[flag.index].replace_all_uses_with(self._constant(value, i1))
            unsettled = [flag for flag in flags if values[flag] != flag.settled]
            pattern = tuple(None if flag in unsettled else flag.settled for flag in flags)

            # All are copied before any is connected, so that one tail never leads into another.
            rests = [
                (twins[tail.source], _copy([twins[block] for block in tail.blocks]))
                for tail in tails
                if tail.flag in unsettled
            ]
            for source, rest in rests:
                redirect([source], *next(iter(rest.items())))
                redirect(rest.values(), start, choices.block(pattern))
                added += rest.values()
            redirect(twins.values(), start, choices.block(pattern))

        self._added[header] = [*added, *choices.tests]
        self._body.add_block(self._added[header])

    def peel(self, blocks: Sequence[Block]) -> None:
        """Puts a copy of the first trip in front of the loop."""
        header, entries = blocks[0], self._prepare(blocks)
        twins = _copy(blocks)
        redirect(twins.values(), twins[header], header)
        redirect(entries, header, twins[header])
        self._body.add_block(twins.values())

    def _prepare(self, blocks: Sequence[Block]) -> list[Block]:
        """Makes the loop safe to copy, and gives the blocks that enter it."""
        inside = set(blocks)
        for block in blocks:
            for value in [*block.args, *(result for op in block.ops for result in op.results)]:
                self._export(value, inside)
        return [block for block in blocks[0].predecessors() if block not in inside]

    def _export(self, value: SSAValue, inside: set[Block]) -> None:
        """Lets code after the loop read the value from whichever version defined it last.

        It goes through a slot, which is right however the exits meet again. LLVM makes the phis.
        """
        uses = [use for use in value.uses if use.operation.parent not in inside]
        if not uses:
            return
        owner = value.owner
        if isinstance(owner, llvm.ConstantOp):  # An intrinsic may insist on seeing it.
            owner.detach()
            self._at_entry(owner)
            return
        count = self._constant(1, i64)
        assert isinstance(count.owner, Operation)
        alloca = llvm.AllocaOp(count, value.type, WORD_BYTES)
        slot = llvm.BitcastOp(alloca, ptr)
        Rewriter.insert_op([alloca, slot], InsertPoint.after(count.owner))
        for use in uses:
            load = llvm.LoadOp(slot, value.type, WORD_BYTES)
            Rewriter.insert_op(load, InsertPoint.before(use.operation))
            use.operation.operands[use.index] = load.results[0]
        place = (
            InsertPoint.at_start(owner) if isinstance(owner, Block) else InsertPoint.after(owner)
        )
        Rewriter.insert_op(llvm.StoreOp(value, slot, WORD_BYTES), place)

    def _constant(self, value: int, type: IntegerType) -> SSAValue:
        if (value, type) not in self._constants:
            self._at_entry(op := llvm.ConstantOp(IntegerAttr(int(value), type), type))
            self._constants[value, type] = op.result
        return self._constants[value, type]

    def _at_entry(self, op: Operation) -> None:
        Rewriter.insert_op(op, InsertPoint.at_start(self._body.blocks[0]))


class _Choices:
    """Blocks that take the arguments of the header, and pass them on to the right version."""

    def __init__(self, flags: Sequence[Flag], headers: Mapping[_State, Block]):
        self._flags = flags
        self._headers: dict[_Pattern, Block] = dict(headers.items())
        self.tests: list[Block] = []

    def block(self, pattern: _Pattern) -> Block:
        """Each call makes tests of its own, which LLVM can fold for that caller alone."""
        if None not in pattern:
            return self._headers[pattern]
        pending = [(pattern, root := self._new_test())]
        while pending:
            pattern, test = pending.pop()
            at = pattern.index(None)
            targets: list[Block] = []
            for value in (True, False):
                narrower = (*pattern[:at], value, *pattern[at + 1 :])
                targets.append(self._new_test() if None in narrower else self._headers[narrower])
                if None in narrower:
                    pending.append((narrower, targets[-1]))
            condition = test.args[self._flags[at].index]
            branch = llvm.CondBrOp(condition, targets[0], test.args, targets[1], test.args)
            branch.attributes[FREEZE] = UnitAttr()
            test.add_op(branch)
        return root

    def _new_test(self) -> Block:
        self.tests.append(_like(next(iter(self._headers.values()))))
        return self.tests[-1]


def _like(block: Block) -> Block:
    new = Block(arg_types=block.arg_types)
    for argument, original in zip(new.args, block.args, strict=True):
        argument.name_hint = original.name_hint
    return new


def _copy(blocks: Sequence[Block]) -> dict[Block, Block]:
    twins = {block: _like(block) for block in blocks}
    values: dict[SSAValue, SSAValue] = {}
    clones: list[tuple[Operation, Operation]] = []
    for block, twin in twins.items():
        values.update(zip(block.args, twin.args, strict=True))
        for op in block.ops:
            twin.add_op(clone := op.clone_without_regions(values, twins, clone_operands=False))
            clones.append((op, clone))
    # Operands come last, because the versions of an inner loop are listed in no useful order.
    for op, clone in clones:
        clone.operands = [values.get(operand, operand) for operand in op.operands]
    return twins
